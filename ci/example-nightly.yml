# A nightly search for faults in a recorder. Copy it to .github/workflows/, and see docs/explore.md.
name: perf.data exploration

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  explore:
    name: Linux ${{ matrix.kernel }}
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        kernel: ["5.10", "6.1", "6.12", "7.x"]
    steps:
      - uses: actions/checkout@v6

      - name: Build the recorder
        run: make

      # Put in where you got perfconform from, and the commit that you tried.
      - uses: OWNER/perfconform/ci/action@COMMIT
        with:
          command: explore
          kernel: ${{ matrix.kernel }}
          implementation: ./my-recorder
          known-failures: known-failures.yaml
          arguments: --minutes 30
