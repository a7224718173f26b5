#!/bin/sh
# Store two adapters' answers in format 2 of the protocol. ../README.md says where to run it.
set -eu

perfconform readers --export fixtures -k records-basic -k records-read-group -k values-deferred \
    -k values-rel-loc -k profile-threads -k profile-forked-child -k profile-processes

store() {
    folder=$1
    shift
    mkdir "$folder"
    "$@" --describe >"$folder/declaration.json"
    for file in fixtures/*.data; do
        "$@" "$file" >"$folder/$(sha256sum <"$file" | cut -c-16).jsonl"
    done
}

store dump refperf dump
store profile python profiler.py
# One wrong profile, so that a failure is frozen too.
python profiler.py fixtures/profile-threads.data \
    >"profile/$(sha256sum <fixtures/profile-processes.data | cut -c-16).jsonl"
mkdir runs
