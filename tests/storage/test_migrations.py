"""Run folders of format 1 still play, resume and compare. See format_1/README.md."""

import json
import re
import tarfile
from pathlib import Path

import pytest

from rlcourse.commands.compare import compare
from rlcourse.files import FORMAT
from rlcourse.lesson import find
from rlcourse.storage import checkpoint, migrations, run_folder, state
from rlcourse.training.saved_agents import rehearse
from tests.harness import TRAINING, case, metrics, module, python, summary

ARCHIVES = Path(__file__).parent / "format_1"
VARIANTS = ["curiosity-icm", "option_critic-termination_critic"]
NAMES = [one.folder.name for one in TRAINING] + VARIANTS


def unpack(name, into):
    with tarfile.open(ARCHIVES / f"{name}.tar.xz") as archive:
        archive.extractall(into, filter="data")


def played(result):
    assert result.code == 0, result.output
    return float(re.search(r"mean (\S+),", result.output)[1])


def names_in(node, path=""):
    """Each attribute's path in a captured state, and whether it holds more than a constant."""
    match node:
        case ["object", [_, fields]]:
            pairs = fields.items()
        case ["dict", items]:
            pairs = [(key, item) for key, item in items if isinstance(key, str)]
        case ["state_dict", content] | ["module", [_, content, _]]:
            return names_in(content, path)
        case _:
            return {path: isinstance(node, list) and node[0] != "fixed"}
    return {name: x for key, item in pairs for name, x in names_in(item, f"{path}/{key}").items()}


@pytest.mark.parametrize(
    ("one", "name"), [case(find(name.split("-")[0]), name, id=name) for name in NAMES]
)
def test_an_old_run_plays_and_goes_on_as_it_did_then(
    one, name, main, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr("rlcourse.reporting.video.save_gif", lambda *_: False)
    unpack(name, tmp_path)
    stopped, finished = tmp_path / "stopped", tmp_path / "finished"
    if (tmp_path / "stopped_score.txt").exists():
        then = float((tmp_path / "stopped_score.txt").read_text())
        assert played(main(one, "--play", stopped, "--best")) == pytest.approx(then, rel=1e-3)
    if (finished / checkpoint.LATEST).exists():
        then = summary(finished)["score"]
        assert played(main(one, "--play", finished, "--best")) == pytest.approx(then, rel=1e-3)

    config, rows_before = json.loads((stopped / "config.json").read_text()), len(metrics(stopped))
    script = module(one.name, "main")
    run = rehearse(script.train, script.Config.from_saved(run_folder.read_config(stopped)))
    built = names_in(state.capture(run._tracked))
    with checkpoint.load(stopped) as saved:
        old = names_in(saved["tracked"])
    assert {x for x in old if old[x]} <= built.keys()  # nothing is left under an old name
    assert {x for x in built if built[x]} - {"/masks"} <= old.keys()  # and nothing starts afresh

    result = main(one, "--resume", stopped)
    assert result.code == 0 and "step 0 of" not in result.output, result.output

    renamed = migrations.RENAMED.get(one.name, {})
    now, then = metrics(stopped), metrics(finished)
    assert len(now) == len(then) == config["evaluations"] > rows_before
    for column, value in then[rows_before].items():  # later on, rounding can part the two runs
        if value:
            new = float(now[rows_before][renamed.get(column, column)])
            assert new == pytest.approx(float(value), rel=0.02, abs=1e-4), column
    assert list(now[0]) == list(now[-1]) and all(now[-1].values())
    assert summary(stopped)["format"] == FORMAT
    upgraded = json.loads((stopped / "config.json").read_text())
    assert upgraded.items() >= (config | {"format": FORMAT, "units": "keep"}).items()

    compare([stopped, finished], tmp_path / "figure.png")  # the same settings, and never pooled
    table = capsys.readouterr().out.splitlines()[1:3]
    assert all(table) and sorted("best agent" in row for row in table) == [False, True]


def test_old_seeds_are_scored_again_by_their_last_agents(main, tmp_path):
    unpack("dqn-seeds", tmp_path)
    before = summary(tmp_path / "finished")
    assert main("DQN/dqn", "--resume", "finished").code == 0
    seeds = [summary(tmp_path / f"finished/seed_{seed}") for seed in (0, 1)]
    assert [seed["best_score"] for seed in seeds] == before["scores"]
    assert summary(tmp_path / "finished")["scores"] == [seed["score"] for seed in seeds]


def test_an_old_run_on_two_ranks_resumes(tmp_path):
    unpack("ppo-ranks", tmp_path)
    before = summary(tmp_path / "finished")
    python(find("ppo").folder / "main.py", "--resume", tmp_path / "finished")
    assert summary(tmp_path / "finished")["best_score"] == before["score"]
