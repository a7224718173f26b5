# What perf gets wrong in `perfconform converters`, as seen in the catalog's builds up to 6.12. The
# catalog's perf 7.3 is built without the conversion.
format: 1
known_failures:
  - implementation: perf
    versions: "<=6.12"
    scenario: pipe
    rule: converter.converts
    message: 'exit status 255: Error during conversion setup\.$'
    reason: perf sets the trace up before it has read a pipe's attributes and features.
  - implementation: perf
    scenario: same-name
    rule: converter.converts
    message: 'exit status 255: Error during conversion setup\.$'
    reason: The CTF writer that perf uses refuses a second event class with the same name.
  - implementation: perf
    scenario: tracepoint-kprobe-arrays
    rule: converter.converts
    message: 'exit status 255: Error during conversion setup\.$'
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
    scenario: [zstd, directory]
    rule: converter.converts
    message: 'exit status 255: incompatible file format'
    reason: perf 6.1 made these recordings, and perf refuses attributes longer than its own.
  - implementation: perf
    versions: "<6.1"
    scenario: every-field
    rule: converter.converts
    # 242 is -EFAULT, which perf's parser of samples returns.
    message: 'exit status 242: \[ perf data convert: Converted and wrote .* \(0 samples'
    reason: A sample field of a later kernel makes perf lose its place.
