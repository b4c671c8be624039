"""Run folders written by hand, and the table that is printed about them."""

import json
import re

CODE = {"agent.py": "aaaa0000", "network.py": "bbbb0000"}


def write_run(folder, seed=0, score=1, *, summary=None, config=None, **settings):
    """`summary` and `config` change those files' fields."""
    folder.mkdir(parents=True)
    settings = {"env": "Maze-v0", "baseline": False, "lr": 0.1, "seed": seed} | settings
    about = {"format": 2, "lesson": "DQN/dqn"}
    made_by = {"settings": settings, "code": [CODE], "from": None}
    scores = {"steps": 20, "score": score, "best_score": 2000, "floor": -5}
    (folder / "config.json").write_text(json.dumps(about | settings | (config or {})))
    (folder / "summary.json").write_text(json.dumps(about | scores | made_by | (summary or {})))
    (folder / "metrics.csv").write_text(f"step,score\n10,0\n20,{seed}\n")
    return folder


def table_in(output):
    """Each row's cells, without the header."""
    table = next(part for part in output.split("\n\n") if "last agent (IQM)" in part)
    return [re.split(r"  +", line) for line in table.splitlines()[1:]]
