#!/bin/sh
# Print what the release's `refperf dump` printed for a file with this content, or else reject it.
[ "$1" != --describe ] || exec cat replay/declaration.json
exec cat "replay/$(sha256sum <"$1" | cut -c-16).jsonl"
