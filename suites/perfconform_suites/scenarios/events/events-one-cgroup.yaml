format: 1
summary: With -G, a task is sampled only while it is in that cgroup or below it.
rules: [samples.count]
before:
  - process: inside
  - {join: inside, cgroup: /web/api}
  - process: outside
  - {join: outside, cgroup: /batch}
record: -a -e page-faults:u -c 1 -d -G web
during:
  - {touch: inside, pages: 20}
  - {touch: outside, pages: 30}
  - {join: outside, cgroup: /web}
  - {touch: outside, pages: 40}
