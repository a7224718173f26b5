format: 1
summary: Under -C, a task is born, renamed and maps code on another CPU, and is then sampled on the chosen one.
rules: [live.complete, replay.names, replay.maps, samples.count]
before:
  - process: parent
  - {pin: parent, cpu: 0}
record: -C 1 --namespaces -e page-faults:u -c 1 -d -m 256
during:
  - {process: wanderer, parent: parent, namespaces: [uts]}
  - {rename: wanderer, to: renamed}
  - {map: wanderer, name: code.so}
  - routines: wanderer
  - {pin: wanderer, cpu: 1}
  - {touch: wanderer, pages: 40}
