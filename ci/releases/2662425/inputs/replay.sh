#!/bin/sh
# replay.sh FOLDER FILE: print what an adapter printed for a file with this content, or else reject it.
[ "$2" != --describe ] || exec cat "$1/declaration.json"
exec cat "$1/$(sha256sum <"$2" | cut -c-16).jsonl"
