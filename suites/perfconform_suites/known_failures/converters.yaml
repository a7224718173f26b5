# What perf gets wrong in `perfconform converters`, as seen in the catalog's builds. Its perf 7.3 is
# built without CTF, and 5.10 has no JSON.
format: 1
# 7.2 is not in the catalog: it is 7.2.12, of Debian forky, which has no CTF either.
tried_versions: ["5.10", "6.1", "6.12", "7.2", "7.3"]
known_failures:
  - implementation: perf
    versions: "<=6.12"
    scenario: [pipe, s390x-tracepoint]
    rule: converter.converts
    message: '^the converter failed: exit status 255: Error during conversion setup\.$'
    reason: perf sets the trace up before it has read a pipe's attributes and features.
  - implementation: perf
    scenario: same-name
    rule: converter.converts
    message: '^after "Failed to add event ''cpu-clock''\.", .* Error during conversion setup\.$'
    reason: The CTF writer that perf uses refuses a second event class with the same name.
  - implementation: perf
    scenario: tracepoint-kprobe-arrays
    rule: converter.converts
    message: '^after "Failed to add field ''shorts'': -1", .* Error during conversion setup\.$'
    reason: perf takes an array's length from between its brackets, where a kprobe has nothing.
  - implementation: perf
    scenario: tracepoint-byte-arrays
    rule: converter.values
    # What perf gives starts with the right bytes, and goes on.
    message: 'has saddr = "(.+).+"; expected "\1"$'
    reason: perf reads a u8 array as a C string, and on past its end into the next field.
  - implementation: perf
    versions: "<=6.12"
    scenario: names-not-ascii
    rule: converter.converts
    message: 'exit status 255: \[ perf data convert: Converted and wrote .* \([1-9]\d* samples'
    reason: perf does not escape bytes from 0xa0 up, and its CTF writer fails on them.
  - implementation: perf
    versions: "<6.1"
    scenario: [zstd, directory, s390x-chains, s390x-group]
    rule: converter.converts
    message: 'exit status 255: incompatible file format'
    reason: &longer-attr A later perf made the recording, and perf refuses attributes longer than its own.
  - implementation: perf
    versions: "<6.12"
    scenario: [arm64-chains, arm64-16k]
    rule: converter.converts
    message: 'exit status 255: incompatible file format'
    reason: *longer-attr
  - implementation: perf
    versions: "<6.1"
    scenario: every-field
    rule: converter.converts
    # 242 is -EFAULT, which perf's parser of samples returns.
    message: 'exit status 242: \[ perf data convert: Converted and wrote .* \(0 samples'
    reason: A sample field of a later kernel makes perf lose its place.
  - implementation: perf
    versions: "<6.1"
    scenario: size-compressed
    rule: converter.readable
    message: 'Unexpected "byte_order" attribute value'
    reason: perf converts no compressed record, and writes metadata with no byte order for the empty trace.
  - implementation: perf
    versions: "<6.1"
    scenario: damage-not-zstd
    rule: converter.rejects
    message: '^the converter exits 0 on a damaged recording$'
    reason: perf does not unpack compressed records for a conversion.
  - implementation: perf
    versions: "<6.1"
    scenario: damage-cut-thread-file
    rule: converter.rejects
    message: 'cut short, without a warning$'
    reason: perf says nothing of a directory's file that ends inside a record.
  - implementation: perf
    versions: "<6.1"
    scenario: size-largest-raw
    rule: converter.converts
    message: 'exit status 242: \[ perf data convert: Converted and wrote .* \(0 samples'
    reason: perf's parser refuses a sample whose raw data fills the largest record.
  - implementation: perf
    versions: "<6.1"
    scenario: values-rel-loc
    rule: converter.values
    message: 'has path = "\\+x08"; expected "/index\.h"$'
    reason: perf takes a __rel_loc field's own four bytes for its string.
  - implementation: perf
    versions: "<=6.12"
    scenario: values-deferred
    rule: converter.converts
    message: 'exit status 255: \[ perf data convert: Converted and wrote .* \(3 samples'
    reason: perf does not know CALLCHAIN_DEFERRED, and its conversion of the recording fails.

  # JSON
  - implementation: perf
    versions: "<=6.12"
    scenario: json-pipe
    rule: converter.converts
    message: 'killed by signal 11 \(Segmentation fault\)$'
    reason: perf writes the headers before it has read a pipe's features, and crashes on their absence.
  - implementation: perf
    versions: "<=6.12"
    scenario: json-damage-cut-in-record
    rule: converter.rejects
    message: 'killed by signal 11 \(Segmentation fault\)$'
    reason: The features are cut off with the file's end, and perf crashes on their absence.
  - implementation: perf
    scenario: [json-damage-record-size-0, json-damage-callchain-count]
    rule: converter.rejects
    message: '^the converter exits 0 on a damaged recording$'
    reason: perf exits 0 after it has failed to process a record.
  - implementation: perf
    versions: ">=6.12"
    scenario: [json-tracepoints, json-names]
    rule: converter.json-valid
    message: 'has the key "pid" twice'
    reason: &pid-twice perf puts a tracepoint's fields among the sample's own, so that one named pid hides it.
  - implementation: perf
    versions: "==6.12"
    scenario: json-names-not-ascii
    rule: converter.json-valid
    message: 'has the key "pid" twice'
    reason: *pid-twice
  - implementation: perf
    versions: ">6.12"
    scenario: json-pipe
    rule: converter.json-valid
    message: 'has the key "pid" twice'
    reason: *pid-twice
  - implementation: perf
    versions: ">6.12"
    scenario: json-names-not-ascii
    rule: converter.json-valid
    message: 'has the byte 0xff, which is not UTF-8$'
    reason: perf copies a name's bytes into the document, whatever they are.
  - implementation: perf
    versions: "<6.12"
    scenario: json-names-not-ascii
    rule: converter.json-values
    message: 'has comm = "\w*\\uffffff'
    reason: perf writes each byte from 0x80 up as a negative number after \u.
  - implementation: perf
    versions: "<=6.12"
    scenario: json-values-deferred
    rule: converter.json-values
    message: 'has callchain = \[0xffffffff81234567, 0x1000[01]000[37]\]; expected'
    reason: perf does not know deferred call chains, and takes the cookie for a frame.
  - implementation: perf
    versions: ">6.12"
    scenario: json-values-deferred
    rule: converter.json-order
    message: '^the sample at time 5000250000 comes after the one at 5000300000$'
    reason: perf holds a sample back until its deferred call chain comes.
