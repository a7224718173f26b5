format: 1
summary: With kptr_restrict at 2, even root sees no address, and is told so.
rules: [kernel.hidden, recorder.warns, synth.complete]
modules: [dummy]
sysctl: {kernel.kptr_restrict: 2}
record: -a
warns: kptr_restrict
