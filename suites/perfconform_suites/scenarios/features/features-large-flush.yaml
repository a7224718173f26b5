format: 1
summary: One flush compresses to three times what a record can hold.
rules: [features.compression, header.mode, live.maps]
before:
  - process: noisy
  - pin: noisy
    cpu: 0
record: -p noisy -z -m 256
paused:
  - noise: noisy
    maps: 70
during:
  - rename: noisy
    to: calm
