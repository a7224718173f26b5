format: 1
summary: A system call's tracepoints have one sample for each call, with its arguments and their format.
rules: [samples.count, samples.payload, samples.call-chain, events.formats, events.names]
before:
  - process: app
  - {thread: worker, in: app}
record: -p app -e syscalls:sys_enter_getpgid -e syscalls:sys_exit_getpgid -e raw_syscalls:sys_enter -c 1 -g -m 256
during:
  - {syscall: worker, times: 60, argument: 70000}
