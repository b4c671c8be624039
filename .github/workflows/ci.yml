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

  # The rest of the suite sends POSIX signals and starts MPI ranks.
  others:
    name: ${{ matrix.os }}, every lesson's checks and a short run of each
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
      - run: >-
          pytest -n 2 DQN PER HER policy_gradient world_models tests/test_spaces.py
          tests/test_interface.py::test_the_run_folder_and_play
