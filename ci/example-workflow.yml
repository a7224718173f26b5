# A conformance job for a recorder. Copy it to .github/workflows/, and see docs/ci.md.
name: perf.data conformance

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  conformance:
    name: Linux ${{ matrix.kernel }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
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
          kernel: ${{ matrix.kernel }}
          implementation: ./my-recorder
          known-failures: known-failures.yaml
