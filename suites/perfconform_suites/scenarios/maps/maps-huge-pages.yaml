format: 1
summary: Huge pages, anonymous and in a file on hugetlbfs.
rules: [maps.complete, maps.match-proc, live.maps]
before:
  - process: mapper
  - map: mapper
    backing: huge-anonymous
    pages: 1
  - map: mapper
    backing: hugetlbfs
    name: huge.bin
    pages: 1
    shared: true
record: -p mapper
during:
  - map: mapper
    backing: huge-anonymous
    pages: 1
  - map: mapper
    backing: hugetlbfs
    name: huge.bin
    pages: 1
    shared: true
