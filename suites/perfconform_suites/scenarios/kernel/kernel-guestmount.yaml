format: 1
summary: A guest's kernel and modules, read from DIR/PID/proc.
rules: [kernel.guest]
before:
  - process: qemu
record: -a --guestmount qemu
