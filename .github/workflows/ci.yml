name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  pinned:
    name: Linux, everything, at the tested versions
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: .ci/run

  newest:
    name: Linux, with the newest torch
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.14"
      - run: pip install -e '.[dev,atari,gp,minigrid,mpi,mujoco,objectives,tensorboard]'
      - run: pytest -n 2

  oldest:
    name: Linux, with the oldest torch
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install -e '.[dev,atari,gp,minigrid,objectives,robot]' torch==2.11.0
      - run: pytest -n 2 -m 'portable and not slow'
      - run: pytest -n 2 tests/fast

  # The rest of the suite sends POSIX signals, compiles and starts MPI ranks.
  others:
    name: ${{ matrix.os }}, the portable tests
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install -r requirements.txt
      - run: pytest -n 2 -m portable
      - if: runner.os == 'macOS'
        run: python policy_gradient/ppo/main.py --preset smoke --ranks 2
