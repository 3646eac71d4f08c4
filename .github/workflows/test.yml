name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  bmv2:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    container:
      image: p4lang/p4c:latest
      # The lab makes network namespaces. --init reaps the processes that tests kill.
      options: --privileged --init
    steps:
      - name: Install git and make
        run: apt-get update -qq && apt-get install -qq -y --no-install-recommends ca-certificates git make
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
      # Without these, the tests that need them would be skipped and the job would still pass.
      - name: Require p4c and BMv2
        run: p4c-bm2-ss --version && command -v simple_switch_grpc
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/cache@v4
        with:
          path: ~/.cache/rdlab
          key: kernel-${{ hashFiles('lab/rdlab/virtual/kernel.*') }}
      - run: make test LLVM=18
