name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
      - run: make test

  recorders:
    name: Linux ${{ matrix.kernel }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        kernel: ["5.10", "6.1", "6.12", "7.x"]
    steps:
      - uses: actions/checkout@v6
      - uses: ./ci/action
        with:
          kernel: ${{ matrix.kernel }}

  readers:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v6
      - uses: ./ci/action
        with:
          command: readers
          implementation: refperf
