import json
import shutil

import pytest
from PIL import Image

from rlcourse import train
from rlcourse.commands.compare import compare
from rlcourse.errors import UserError
from rlcourse.lesson import find
from rlcourse.reporting import comparison, reference
from rlcourse.storage.run_folder import read_curve
from tests.commands.runs import CODE, table_in, write_run

MENDED = CODE | {"agent.py": "cccc0000"}


@pytest.fixture
def compared(tmp_path, capsys, monkeypatch):
    """The rows, output and notes for everything under tmp_path, with no figure."""
    monkeypatch.setattr(comparison, "draw", lambda *_: None)

    def call(*more):
        capsys.readouterr()
        compare([tmp_path, *more], tmp_path / "figure.png")
        out, notes = capsys.readouterr()
        return table_in(out), out, notes

    return call


def names(compared):
    return [row[0] for row in compared()[0]]


def test_the_row_is_the_last_agents_beside_the_best_and_the_floor(tmp_path, compared):
    for seed, score in enumerate([0, 99_800, 99_806, 5_000_000]):
        write_run(tmp_path / f"seeds/seed_{seed}", seed, score, compile=["on", "off"][seed % 2])
    (tmp_path / "seeds/config.json").write_text("{}")
    (row,), _, notes = compared(tmp_path / "seeds/seed_0")
    assert row[:3] + row[4:] == ["DQN/dqn", "4", "99,803", "2,000", "-5"] and not notes


def test_a_seed_counts_once_even_if_its_runs_differ_by_rounding(tmp_path, compared):
    write_run(tmp_path / "a", 1, 10, gamma=1)
    write_run(tmp_path / "b", 1, 10.5, gamma=1.0)
    write_run(tmp_path / "c", 2, 20, gamma=1.0)
    (row,), _, notes = compared()
    assert row[1:3] == ["2", "15"] and f"{tmp_path / 'b'} repeats seed 1" in notes


def test_an_edited_config_changes_nothing_and_is_noted(tmp_path, compared):
    write_run(tmp_path / "a", 0)
    write_run(tmp_path / "b", 1, config={"lr": 0.5, "seed": 0, "env_kwargs": ["a=1"]})
    write_run(tmp_path / "c", 2, lr=0.5)
    rows, _, notes = compared()
    assert [row[:2] for row in rows] == [["lr=0.1", "2"], ["lr=0.5", "1"]]
    assert notes.count("note:") == 1 and "lr=0.5" in notes and "env_kwargs" in notes


def test_other_code_is_another_group_named_by_its_file(tmp_path, compared):
    for seed, code in enumerate([[CODE], [MENDED], [CODE, MENDED]]):
        write_run(tmp_path / str(seed), seed, summary={"code": code})
    rows, out, _ = compared()
    assert [row[0] for row in rows] == [
        "agent.py@aaaa",
        "agent.py@cccc",
        "agent.py@aaaa>cccc (changed part-way)",
    ]
    assert f"agent.py@cccc: {tmp_path / '1'}" in out


def test_a_real_copy_with_another_activation_is_another_group(tmp_path, compared, monkeypatch):
    monkeypatch.setattr("rlcourse.reporting.video.save_gif", lambda *_: False)
    copy = shutil.copytree(find("dqn").folder, tmp_path / ".copy")
    with (copy / "network.py").open("a") as file:
        file.write("\nfrom torch.nn import Tanh as ReLU\n")
    for name, lesson in (("a", "dqn"), ("b", copy)):
        train(lesson, preset="smoke", steps=120, out=tmp_path / name)
    rows, _, notes = compared()
    assert [(row[0].partition("@")[0], row[1]) for row in rows] == [("network.py", "1")] * 2
    assert not notes


def test_runs_from_different_agents_stay_apart(tmp_path, compared):
    for seed, source in enumerate(["1111", "1111", "2222", None]):
        lineage = source and {"folder": f"seed_{seed}", "env": "Old-v0", "experiment": source}
        write_run(tmp_path / str(seed), seed, summary={"from": lineage})
    assert [row[:2] for row in compared()[0]] == [
        ["from Old-v0@1111", "2"],
        ["from Old-v0@2222", "1"],
        ["from scratch", "1"],
    ]


def test_a_label_names_a_group_and_pools_nothing(tmp_path, compared):
    cases = [("mine", 0.1), ("mine", 0.2), ("yours", 0.1), ("lr=0.3", 0.1), (None, 0.3)]
    for seed, (label, lr) in enumerate(cases):
        write_run(tmp_path / str(seed), seed, lr=lr, config={"label": label})
    assert names(compared) == ["mine, lr=0.1", "mine, lr=0.2", "yours", "lr=0.3 #1", "lr=0.3 #2"]


def test_labels_that_read_the_same_are_the_same(tmp_path, compared):
    for seed, label in enumerate(["caf\u00e9 noir", " cafe\u0301\u00a0noir"]):
        write_run(tmp_path / str(seed), seed, config={"label": label})
    assert names(compared) == ["caf\u00e9 noir"]


def test_format_1_is_the_best_agents_and_is_never_pooled(tmp_path, compared):
    write_run(tmp_path / "new", 0, 10, summary={"code": [{"code": "unrecorded"}]})
    old = write_run(tmp_path / "old", 1, config={"format": 1})
    (old / "summary.json").write_text(json.dumps({"score": 30}))
    (new, old), _, notes = compared()
    assert new[:3] == ["code unrecorded", "1", "10"]
    assert old == ["format 1", "1", "30 (best agent)", "-", "30", "-"] and "--resume" in notes


def test_constructor_arguments_make_the_task_however_they_were_typed(tmp_path, compared):
    for seed, kwargs in enumerate([["a=1", "b=x"], ["b='x'", "a=1"], ["a=2", "b=x"], []]):
        write_run(tmp_path / str(seed), seed, env_kwargs=kwargs)
    assert [row[:3] for row in compared()[0]] == [
        ["Maze-v0 a=1 b='x'", "DQN/dqn", "2"],
        ["Maze-v0 a=2 b='x'", "DQN/dqn", "1"],
        ["Maze-v0", "DQN/dqn", "1"],
    ]


def test_a_name_has_only_what_differs_within_its_task_and_lesson(tmp_path, compared):
    write_run(tmp_path / "a", hidden=[8, 8])
    write_run(tmp_path / "b", hidden=[4])
    write_run(tmp_path / "c", lr=0.7, hidden=[2], summary={"lesson": "PER/ranked"})
    write_run(tmp_path / "d", lr=0.9, env="Other-v0")
    assert [row[1] for row in compared()[0]] == [
        "DQN/dqn, hidden=8 8",
        "DQN/dqn, hidden=4",
        "PER/ranked",
        "DQN/dqn",
    ]


def test_baseline_stands_for_what_it_switches_and_nothing_else(tmp_path, compared):
    known = reference.load(find("dqn"))[0]
    write_run(tmp_path / "a", **known.method.settings | {"lr": 0.1})
    write_run(tmp_path / "b", **known.baseline.settings | {"lr": 0.2})
    assert names(compared) == ["method, lr=0.1", "baseline, lr=0.2"]


def test_a_long_name_keeps_what_is_its_own(tmp_path, compared):
    usual = {f"setting_number_{n}": 0 for n in range(9)}
    for name in usual:
        write_run(tmp_path / name, **usual | {name: 1})
    rows, out, _ = compared()
    assert [row[0].split(",")[0] for row in rows] == [f"{name}=1" for name in usual]
    assert max(len(row[0]) for row in rows) < 60 and "setting_number_7=0, setting_number_8=1" in out


@pytest.mark.parametrize(
    ("file", "damage"),
    [
        *(("summary.json", {"score": x}) for x in (float("nan"), float("inf"), None, "7", True)),
        *(("summary.json", {x: 7}) for x in ("settings", "code", "from", "lesson", "format")),
        *((file, text) for file in ("summary.json", "config.json") for text in ("{", "{}", None)),
        ("metrics.csv", "step,score\n10,nan"),
        ("metrics.csv", None),
    ],
)
def test_a_bad_folder_is_left_out_with_a_note(file, damage, tmp_path, compared):
    write_run(tmp_path / "good", 0, 10)
    path = write_run(tmp_path / "bad", 1, 20) / file
    if isinstance(damage, dict):
        damage = json.dumps(json.loads(path.read_text()) | damage)
    path.write_text(damage) if damage else path.unlink()
    (row,), _, notes = compared(tmp_path / "missing")
    assert row[1:3] == ["1", "10"] and notes.count("left out") == 2 and str(path.parent) in notes
    with pytest.raises(UserError, match="bad"):
        compare([path.parent], tmp_path / "figure.png")


def test_many_tasks_make_a_grid(tmp_path):
    for n in range(17):
        write_run(tmp_path / str(n), env=f"Task{n % 11}-v0", lr=n)
    compare([tmp_path], tmp_path / "figure.png")
    with Image.open(tmp_path / "figure.png") as figure:
        assert figure.width <= 2000 and 0.5 < figure.width / figure.height < 2


def test_names_are_drawn_as_text_and_a_reference_only_on_its_own_task(tmp_path):
    write_run(tmp_path / "a", env=r"$\bad{$", config={"label": "_$\\worse{$\x1b"})
    write_run(tmp_path / "b", env="CartPole-v1")
    write_run(tmp_path / "c", env="CartPole-v1", env_kwargs=["sutton_barto_reward=True"])
    compare([tmp_path], tmp_path / "figure.svg")
    drawn = (tmp_path / "figure.svg").read_text()
    assert r"$\bad{$" in drawn and r"_$\worse{$? (n=1)" in drawn
    assert drawn.count("floor (no learning)") == 3 and drawn.count("dqn reference") == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\ufeffStep, score\r\n\r\n20,5\r\n10,0\r\n,\r\n", None),
        ("step,score,loss\n10,0,1\n15,,1\n20,5,1\n", None),
        ("step;score\n10;0,5\n", "comma-separated"),
        ("step,score\n10,\n", "line 2"),
        ("step,score\n10,0,5\n", "line 2"),
        ("", "header"),
    ],
)
def test_metrics_that_a_spreadsheet_saved(text, message, tmp_path):
    (tmp_path / "metrics.csv").write_text(text, "utf-8")
    if message:
        with pytest.raises(UserError, match=message):
            read_curve(tmp_path)
    else:
        assert read_curve(tmp_path) == ([10, 20], [0, 5])
