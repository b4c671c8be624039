import json
import os
import shlex
import signal
import sys
import tomllib

import pytest

from rlcourse.__main__ import main as rlcourse
from rlcourse.commands.exercise import exercise
from rlcourse.errors import UserError
from rlcourse.lesson import find
from rlcourse.reporting import ablation, comparison
from tests.commands.runs import CODE, table_in, write_run
from tests.harness import TRAINING, case, every_training_lesson, python, start, summary, wait_for


@pytest.fixture
def ablate(monkeypatch, capsys, tmp_path):
    """The exit code and the output of the command, inside this process."""
    monkeypatch.chdir(tmp_path)

    def call(*words):
        monkeypatch.setattr(sys, "argv", ["rlcourse", "ablate", *map(str, words)])
        code, message = 0, ""
        try:
            rlcourse()
        except SystemExit as stop:
            code, message = (1, stop.code) if isinstance(stop.code, str) else (stop.code, "")
        return code, "".join(capsys.readouterr()) + message

    return call


@every_training_lesson
def test_a_lesson_names_its_method_and_baseline(one):
    words = tomllib.loads((one.folder / "lesson.toml").read_text())
    assert words["method"] != words["baseline"] and max(len(one.method), len(one.baseline)) <= 40


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("nothing", "no lesson"),
        ("max_heap", "no agent"),
        ("dqn --seeds 0", "--seeds"),
        ("dqn --lr -1", "--lr"),
        ("dqn --preset none", "no preset"),
        ("dqn --play x", "--play"),
        ("dqn --env Pendulum-v1", "Pendulum-v1"),
        ("dqn --baseline", "leave --baseline out"),
        ("proportional --alpha 0", "already its baseline"),
        ("dqn --resume x --lr 0.1", "--lr"),
        ("dqn --resume x", "not an ablation"),
    ],
)
def test_bad_flags_are_refused_before_anything_is_written(words, message, ablate, tmp_path):
    code, output = ablate(*words.split())
    assert code and message in output and not list(tmp_path.iterdir())


def test_an_earlier_ablation_is_never_overwritten(ablate, tmp_path):
    write_run(tmp_path / "out/baseline")
    code, output = ablate("dqn", "--out", "out")
    assert code and "already holds a run" in output and not (tmp_path / "out/method").exists()


def test_help_lists_the_flags_that_apply(ablate):
    assert "--seeds" in ablate("--help")[1]
    code, output = ablate("dqn", "--help")
    assert code == 0 and "--batch-size" in output and "--play" not in output


@pytest.fixture
def reported(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(comparison, "draw", lambda *_: None)

    def call(method, baseline, baseline_code=CODE):
        for arm, scores, code in (("method", method, CODE), ("baseline", baseline, baseline_code)):
            write_run(tmp_path / arm, config={"seeds": len(scores)})
            for seed, score in enumerate(scores):
                write_run(tmp_path / arm / f"seed_{seed}", seed, score, summary={"code": [code]})
        ablation.report(tmp_path / "method", tmp_path / "baseline", tmp_path / "figure.png")
        return " ".join(capsys.readouterr().out.split())

    return call


@pytest.mark.parametrize(
    ("method", "baseline", "said"),
    [
        ([7, 8, 9], [1, 2, 3], "last agent, the method is ahead: it wins 9 and loses 0 of 9"),
        ([1, 2, 3], [7, 8, 9], "last agent, the method is behind"),
        ([2, 800, 900], [1, 3, 4], "last agent, the method is level"),
        ([7, 8, 9], [1, 2, 3], "curve, the method is level"),
        ([7, 8, 9], [1, 2, 3], "3 seeds are weak evidence"),
        ([900], [1], "last agent, there are too few seeds"),
        ([-6, -7, -4], [-9, -9, -9], "Neither clears the floor"),
    ],
)
def test_it_claims_what_the_seeds_allow(method, baseline, said, reported):
    assert said in reported(method, baseline)


def test_arms_that_ran_different_code_get_no_verdict(reported):
    with pytest.raises(UserError, match="code changed"):
        reported([7, 8, 9], [1, 2, 3], CODE | {"agent.py": "other"})


@pytest.mark.skipif(os.name == "nt", reason="sends SIGINT")
def test_ctrl_c_keeps_the_work_and_its_command_finishes_it(ablate, tmp_path):
    out, dqn = tmp_path / "my out", find("dqn")
    flags = ["--preset", "smoke", "--steps", 200, "--seeds", 1, "--seed", 4, "--lr", 0.01]
    process = start("-m", "rlcourse", "ablate", "dqn", *flags, "--out", out)
    wait_for((out / "method/seed_4/checkpoint.npz").exists, process)
    process.send_signal(signal.SIGINT)
    output = process.communicate()[0]
    assert process.returncode == 130 and "Traceback" not in output, output
    again = shlex.split(output.splitlines()[-1])[4:]

    config = (out / "method/config.json").read_text()
    (out / "method/config.json").write_text(json.dumps(json.loads(config) | {"lr": 0.5}))
    assert "no longer the baseline" in ablate(*again)[1]
    (out / "method/config.json").write_text(config)

    code, output = ablate(*again)
    assert code == 0, output
    method, baseline = (summary(out / arm / "seed_4") for arm in ("method", "baseline"))
    assert [(x["settings"]["lr"], x["settings"]["target_every"]) for x in (method, baseline)] == [
        (0.01, 100),
        (0.01, 1),
    ]
    assert [(row[0], float(row[2]), float(row[5])) for row in table_in(output)] == [
        (f"method: {dqn.method}", method["score"], method["floor"]),
        (f"baseline: {dqn.baseline}", baseline["score"], baseline["floor"]),
    ]
    assert (out / "ablation.png").stat().st_size > 10_000


@pytest.mark.slow
def test_an_exercise_is_ablated_with_its_own_code(ablate, tmp_path):
    exercise(find("dqn"), tmp_path / "mine")
    code, output = ablate("mine", "--preset", "smoke", "--seeds", 1)
    assert code and "NotImplementedError" in output and f"{tmp_path / 'mine'} --resume" in output


@pytest.mark.parametrize("one", [case(one, slow=True) for one in TRAINING])
def test_every_lesson_can_be_ablated(one, tmp_path):
    flags = ["--preset", "smoke", "--seeds", 1, "--out", tmp_path]
    rows = table_in(python("-m", "rlcourse", "ablate", one.name, *flags))
    assert [row[0] for row in rows] == [f"method: {one.method}", f"baseline: {one.baseline}"]
