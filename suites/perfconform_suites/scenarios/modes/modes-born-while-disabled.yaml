format: 1
summary: A process is born while the events are disabled, and sampled once they are enabled again.
rules: [modes.switched-files]
record: -a -e mem:VARIABLE:w:u -c 1 --switch-output
during:
  - control: switch-output
  - control: disable
  - process: late
  - control: enable
  - write: late
