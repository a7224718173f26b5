format: 1
summary: Among running processes, one library has two addresses, and one address two libraries.
rules: [symbols.report, symbols.share, symbols.owner, symbols.top]
before:
  - process: parent
  - library: parent
    functions: [hot_common, warm_common]
  - process: stranger
  - borrow: stranger
    from: parent
  # Another file of the same name, where the parent has its own.
  - process: child
    parent: parent
  - borrow: child
    from: parent
  - library: child
    functions: [hot_namesake, warm_namesake]
    shifted: true
    replaces: true
record: -a -e cpu-clock:u -F 499
during:
  - spin: parent
    milliseconds: 100
  - spin: child
    milliseconds: 100
  - process: grandchild
    parent: child
  - borrow: grandchild
    from: child
  - spin: grandchild
    milliseconds: 100
  - exit: grandchild
  # CPU 0's buffer is stored first, so the new map precedes the samples of the old one in the file.
  - pin: stranger
    cpu: 1
  - spin: stranger
    milliseconds: 100
  - pin: stranger
    cpu: 0
  - library: stranger
    file: liblate.so
    functions: [hot_late, warm_late]
    replaces: true
  - spin: stranger
    milliseconds: 100
show: [report, top]
