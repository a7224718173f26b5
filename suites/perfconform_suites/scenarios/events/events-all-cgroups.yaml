format: 1
summary: Each sample has its cgroup's id, and each id has a path, for an old cgroup and for a new one.
rules: [events.cgroups, samples.count]
before:
  - process: old
  - {join: old, cgroup: /web/api}
  - process: new
record: -a -e page-faults:u -c 1 -d --all-cgroups -m 256
during:
  - {touch: old, pages: 20}
  - {join: new, cgroup: /batch}
  - {touch: new, pages: 30}
  - {join: old, cgroup: /web}
  - {touch: old, pages: 10}
