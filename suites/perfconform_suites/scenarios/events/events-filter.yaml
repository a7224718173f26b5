format: 1
summary: A filter lets through only the system calls that it describes. The formats travel in the pipe.
rules: [samples.count, samples.payload, events.formats]
before:
  - process: app
record: -p app -e syscalls:sys_enter_getpgid --filter 'pid >= 1030 && pid != 1050' -c 1 -o -
during:
  - {syscall: app, times: 100, argument: 1000}
