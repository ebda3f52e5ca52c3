name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  everything:
    name: Lint and all tests, on cpu and PoCL
    runs-on: ubuntu-latest
    container: python:3.11-bookworm # for its PoCL; Ubuntu 24.04's crashes
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - run: bash .ci/run

  system:
    name: ${{ matrix.os }}, Python ${{ matrix.python }}
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, windows-latest, macos-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    env:
      GLIMT_TEST_DEVICES: cpu
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install --editable ".[demo]" opencv-python-headless pytest pytest-xdist
      - run: glimt devices
      - run: python -m pytest -n auto tests/runtime tests/util tests/platforms tests/features
      - name: The commands, from a wheel with no extra
        run: python -m tests.platforms.compare wheel
      - name: Digests of every kernel's results
        run: python -m tests.workload cpu > digests.txt
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}-${{ matrix.python }}
          path: digests.txt

  same-bytes:
    name: The systems give the same bytes
    needs: system
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v4
      - run: diff --strip-trailing-cr --from-file ubuntu-latest-3.11/digests.txt ./*/digests.txt
