format: 1
summary: Children spin in their parent's library. One then replaces it, and another calls exec.
rules: [symbols.report, symbols.share, symbols.owner, symbols.top, symbols.top-share, symbols.order, symbols.mode]
before:
  - process: parent
  - library: parent
    functions: [hot_inherited, warm_inherited]
    shifted: true
record: -p parent -e cpu-clock:u -F 499
during:
  - process: leaver
    parent: parent
  - borrow: leaver
    from: parent
  - spin: leaver
    milliseconds: 100
  - exec: leaver
    name: successor
  - process: changer
    parent: parent
  - borrow: changer
    from: parent
  - spin: changer
    milliseconds: 100
  - library: changer
    file: libnew.so
    functions: [hot_new, warm_new]
    replaces: true
  - spin: changer
    milliseconds: 100
  # Neither child has changed what the parent has at that address.
  - spin: parent
    milliseconds: 100
show: [report, top]
watched:
  - process: latecomer
    parent: parent
  - borrow: latecomer
    from: parent
  - library: parent
    file: liblast.so
    functions: [hot_last]
    replaces: true
