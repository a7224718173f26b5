# What real perf gets wrong about containers and their symbols.
format: 1
known_failures:
  - implementation: perf
    scenario: [symbols-inside-only, symbols-jit-inner-pid, symbols-jit-forced]
    rule: symbols.top
    message: ^top does not name hot_(inside|jitted), in which app spins$
    reason: &looks-outside >-
      perf top reads symbols in a thread that shares its root with others, so the kernel refuses
      it the task's mount namespace, and it looks outside instead.

  - implementation: perf
    scenario: symbols-decoy-outside
    rule: symbols.top
    # perf 7.3 names nothing from the decoy.
    message: ^top (names hot_outside, from the binary outside app's root; expected hot_inside|does not name hot_inside, in which app spins)$
    reason: *looks-outside

  - implementation: perf
    scenario: symbols-jit-foreign
    rule: symbols.foreign-map
    message: ^report uses app's perf map, which is another user's$
    reason: perf does not check who owns a perf map.

  - implementation: perf
    scenario: symbols-jit-foreign
    rule: symbols.foreign-map
    message: ^top ignores app's perf map without a warning$
    reason: perf top never finds the perf map of a JIT in a container, since it cannot enter the task's mount namespace.
