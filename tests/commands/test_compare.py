import json

import numpy as np
import pytest

from rlcourse.commands.compare import compare, interquartile_mean, label_groups
from rlcourse.errors import UserError
from rlcourse.storage.run_folder import read_curve


def write_run(folder, seed, score, finished=True, **settings):
    folder.mkdir(parents=True)
    config = {"format": 1, "lesson": "DQN/dqn", "env": "CartPole-v1", "seed": seed, "lr": 0.1}
    (folder / "config.json").write_text(json.dumps(config | settings))
    (folder / "metrics.csv").write_text(f"step,score\n10,0\n20,{score}\n")
    if finished:
        (folder / "summary.json").write_text(json.dumps({"score": score}))
    return folder


def test_the_interquartile_mean_ignores_the_outer_quarters():
    middle, low, high = interquartile_mean(np.array([-900, 1, 2, 3, 4, 9, 10, 900.0]))
    assert middle == 4.5 and low < middle < high


def test_the_interval_covers_the_truth_about_95_times_in_100():
    _, low, high = interquartile_mean(np.random.default_rng(0).normal(size=(30, 300)))
    assert 0.9 < ((low < 0) & (high > 0)).mean() < 0.99


def test_labels_name_only_what_differs():
    base = {"lesson": "DQN/dqn", "lr": 0.1, "hidden": [8, 8], "gamma": 0.9}
    assert label_groups([base]) == ["DQN/dqn"]
    assert label_groups([base, base | {"hidden": [4]}]) == ["hidden=8 8", "hidden=4"]
    assert label_groups([base, base | {"lesson": "PER/ranked", "alpha": 1}]) == [
        "DQN/dqn",
        "PER/ranked",
    ]


def test_runs_are_grouped_by_settings_and_counted_once(tmp_path, capsys):
    runs = tmp_path / "runs"
    for seed, score in enumerate([0, 10, 20, 1000]):
        write_run(runs / f"a{seed}", seed, score, compile=["on", "off"][seed % 2])
    write_run(runs / "again", 1, 10)
    write_run(runs / "stopped", 7, 0, finished=False)
    write_run(runs / "b", 0, 0, finished=False, lr=0.5, seeds=1)
    write_run(runs / "b/seed_0", 0, 7, lr=0.5)
    compare([runs, runs / "a0"], tmp_path / "figure.png")
    out, err = capsys.readouterr()
    assert [line.split()[:3] for line in out.splitlines()[1:3]] == [
        ["lr=0.1", "4", "15"],
        ["lr=0.5", "1", "7"],
    ]
    assert "has not finished" in err and "counted once" in err
    assert (tmp_path / "figure.png").stat().st_size > 10_000


def test_a_name_is_drawn_as_text(tmp_path):
    runs = [write_run(tmp_path / str(n), 0, 1, env=env) for n, env in enumerate([r"$\bad{$", "B"])]
    compare(runs, tmp_path / "figure.svg")
    assert r"$\bad{$" in (tmp_path / "figure.svg").read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\ufeffStep, score\r\n\r\n20,5\r\n10,0\r\n,\r\n", None),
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
