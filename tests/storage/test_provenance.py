"""Nothing is resumed or played under a false name, and harmless edits lock nobody out."""

import json
import shutil
import signal

import pytest

import rlcourse
from rlcourse.commands.copying import LEFT_OUT
from rlcourse.lesson import find
from rlcourse.storage import checkpoint, provenance
from rlcourse.training.importing import LessonModules
from rlcourse.training.run import Run
from tests.harness import metrics, python, summary

DQN, SMOKE = "DQN/dqn", ("--preset", "smoke")


@pytest.fixture
def mine(tmp_path, monkeypatch):
    """A learner's copy of the lesson, with a way to edit it."""
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    folder = shutil.copytree(find(DQN).folder, tmp_path / "mine", ignore=LEFT_OUT)

    def edit(file, old, new):
        source = (folder / file).read_text()
        assert old in source
        (folder / file).write_text(source.replace(old, new))

    return folder, edit


def stopped_run(folder, out, monkeypatch):
    evaluate = Run._evaluate

    def then_stop(run):
        signal.raise_signal(signal.SIGINT)
        return evaluate(run)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt, match="resume="):
        patch.setattr(Run, "_evaluate", then_stop)
        rlcourse.train(folder, preset="smoke", out=out)


def test_a_mended_constant_stays_mended_and_a_counter_goes_on(mine, tmp_path, monkeypatch, capsys):
    folder, edit = mine
    constants = "self.count, self.limit, self.table = 0, 1.0, torch.ones(2)\n        self.rng = rng"
    edit("agent.py", "self.rng = rng", constants)
    edit("agent.py", "lr=config.lr", "lr=config.lr, eps=1.0")
    logged = "agent.count += 1; run.log(count=agent.count, limit=agent.limit, table=agent.table[0], eps=agent.optimizer.param_groups[0]['eps'])"  # noqa: E501
    edit("main.py", "        epsilon = linear", f"        {logged}\n        epsilon = linear")
    stopped_run(folder, tmp_path / "run", monkeypatch)
    edit("agent.py", "1.0, torch.ones(2)", "2.0, torch.zeros(2)")
    edit("agent.py", "eps=1.0", "eps=0.5")
    result = rlcourse.train(folder, resume=tmp_path / "run")

    rows = metrics(result.folder)
    first, last = ([float(row[x]) for x in ("limit", "table", "eps", "count")] for row in rows[::3])
    assert first == [1, 1, 1, 125.5] and last == [2, 0, 0.5, 875.5]
    assert "changed code, and records that: agent.py" in capsys.readouterr().err
    assert len(result.summary["code"]) == 2


def test_an_edited_setting_is_refused_and_nothing_is_lost(main, tmp_path):
    main(DQN, *SMOKE, "--out", "run")
    (tmp_path / "run" / checkpoint.LATEST).unlink()
    path = tmp_path / "run/config.json"
    config = json.loads(path.read_text())
    for edit in ({"gamma": 0.5}, {"seed": 1}, {"steps": 2_000}):
        path.write_text(json.dumps(config | edit))
        before = {file: file.read_bytes() for file in path.parent.iterdir()}
        for action in ("--resume", "--play", "--from"):
            result = main(DQN, action, "run")
            assert result.code == 1 and f"gives {next(iter(edit))} as" in result.output
        assert {file: file.read_bytes() for file in path.parent.iterdir()} == before
    path.write_text(json.dumps(config | {"label": "renamed", "workers": 0}))
    assert main(DQN, "--resume", "run").code == 0


def test_code_that_answers_differently_is_refused_and_a_tidied_one_is_not(mine, main, tmp_path):
    folder, edit = mine
    main(DQN, *SMOKE, "--out", "run")
    before = summary(tmp_path / "run")

    def command(*flags, expect):
        return python("-B", folder / "main.py", *flags, cwd=tmp_path, expect=expect)

    edit("network.py", "hidden = self.body(observation)", "hidden = 1 * self.body(observation)")
    assert f"mean {before['score']:g}," in command("--play", "run", expect=0)
    edit("network.py", "hidden_layers(sizes)", "hidden_layers(sizes, activation=nn.ELU)")
    assert "does not answer as the saved one" in command("--play", "run", expect=1)
    for job in ({"resume": "run"}, {"from_": "run"}, {"from_": "run", "best": True}):
        with pytest.raises(rlcourse.UserError, match="does not answer"):
            rlcourse.train(folder, **job)
    assert summary(tmp_path / "run") == before and not (tmp_path / "runs").exists()


def test_the_fingerprint_follows_what_the_code_does(mine):
    folder, edit = mine

    def fingerprint():
        with LessonModules(folder).imported():
            return provenance.fingerprint(folder / "main.py", "CartPole-v1")

    first = fingerprint()
    edit("agent.py", '"""The greedy action', '"""Reworded. The greedy action')
    edit("agent.py", "self.rng = rng", "self.rng = (rng)  # a comment")
    edit("config.py", "= 2e-3", "= 1e-3")
    edit("config.py", "steps=1_000", "steps=2_000")
    edit("picture.py", '"value"', '"Q"')
    assert fingerprint() == first
    edit("memory.py", "slot + 1", "slot + 2")
    assert [name for name, digest in fingerprint().items() if first[name] != digest] == [
        "memory.py"
    ]


def test_a_run_whose_checkpoints_are_gone_is_not_overwritten(main, tmp_path):
    main(DQN, *SMOKE, "--out", "run")
    for name in ("checkpoint*", "summary.json"):
        for path in (tmp_path / "run").glob(name):
            path.unlink()
        before = (tmp_path / "run/metrics.csv").read_bytes()
        result = main(DQN, "--resume", "run")
        assert result.code == 1 and "no checkpoint" in result.output
        assert (tmp_path / "run/metrics.csv").read_bytes() == before
