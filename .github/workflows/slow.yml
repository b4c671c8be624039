name: Slow tests

on:
  schedule:
    - cron: "23 3 * * 0"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  slow:
    name: Shard ${{ matrix.shard }}
    runs-on: ubuntu-latest
    timeout-minutes: 350
    strategy:
      fail-fast: false
      matrix:
        shard: [0, 1, 2, 3, 4, 5, 6, 7]
    defaults:
      run:
        shell: bash # with pipefail
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install -r requirements.txt -e '.[benchmark]'
      - name: Deal the tests out in turn, which spreads the long ones
        run: >-
          pytest -m slow --collect-only -q | grep ::
          | awk 'NR % ${{ strategy.job-total }} == ${{ matrix.shard }}' > "$RUNNER_TEMP/shard.txt"
      - run: pytest -m slow --durations=20 "@$RUNNER_TEMP/shard.txt"
