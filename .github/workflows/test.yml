# The tests that need nothing but pip, on each system. `.ci/run` has the rest.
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
  test:
    name: ${{ matrix.system }}, Python ${{ matrix.python }}
    runs-on: ${{ matrix.system }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.14"]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      - run: python -m pip install -e ".[dev]"
      - if: runner.os == 'Linux' && matrix.python == '3.11'
        run: poe lint
      - if: runner.os != 'Windows'
        run: python -m pytest
      - if: runner.os == 'Windows'
        run: python -m pytest tests/windows tests/ui/test_demo.py tests/ui/test_homes.py tests/unit
