format: 1
summary: Every step that needs no mount namespace of its own, before and while recording.
before:
  - {process: server, namespaces: [net, uts]}
  - {thread: worker, in: server, name: {hex: 77 ff fe}}
  - {crowd: crowd, processes: 3, processes-in-vm: 2, threads: 2}
  - {map: server, name: code.so, backing: elf}
  - {map: server, backing: memfd, name: jitted, shared: true, pages: 3, offset: 1}
  - {pin: server, cpu: 0}
record: -a --namespaces --sample-cpu
during:
  - {process: child, name: first name}
  - {thread: helper, in: server}
  - {rename: child, to: {hex: c3 28}, times: 2}
  - {unshare: child, namespaces: [ipc]}
  - {setns: child, namespace: net, of: server}
  - {map: child, protection: rwx}
  - {spin: server, milliseconds: 200}
  - {exec: child, name: successor}
  - exit: helper
  - exit: child
