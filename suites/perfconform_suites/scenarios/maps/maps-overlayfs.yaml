format: 1
summary: A file on overlayfs, whose device and inode are those that /proc shows.
rules: [maps.complete, maps.match-proc, live.maps]
before:
  - process: mapper
  - map: mapper
    backing: overlayfs
    name: layered.so
record: -p mapper
during:
  - map: mapper
    backing: overlayfs
    name: layered.so
