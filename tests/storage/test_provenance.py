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


HABITS = """
import collections, enum
import numpy as np, torch

Pair = collections.namedtuple("Pair", "gamma count")


class Phase(enum.Enum):
    EARLY, LATE = 1.0, 2.0


class Helper:
    def __init__(self, agent):
        self.agent = agent


def equip(agent, config):
    agent.online.temperature = 1.0
    agent.online.register_buffer("noise", torch.randn(2))
    agent.online.register_forward_hook(lambda m, x, y: y * m.temperature + m.noise)
    agent.target.register_buffer("noise", agent.online.noise.clone())
    agent.own_rng, agent.seen, agent.helper = np.random.default_rng(config.seed), 0, Helper(agent)
    agent.phase, agent.snapshots, agent.pair = Phase.EARLY, [], Pair(config.gamma, 0)
    agent.recent = collections.defaultdict(lambda: collections.deque(maxlen=2))
    agent.weights = {"td": 1.0}


def turn(agent, run, step):
    import copy
    agent.online.temperature *= 0.999
    agent.phase = Phase.LATE if step > 100 else agent.phase
    agent.recent[step % 2].append(step)
    if step % 200 == 0:
        agent.snapshots.append(copy.deepcopy(agent.target))
    oldest = agent.snapshots[0].head.bias[0] if agent.snapshots else 0
    run.log(phase=agent.phase.value, recent=sum(agent.recent[1]), oldest=oldest, seen=agent.seen)
    run.log(gamma=agent.pair.gamma, weights=sum(agent.weights.values()))
"""


def test_what_learners_keep_on_an_agent_resumes_exactly_and_moves_to_a_new_run(
    mine, tmp_path, monkeypatch
):
    """Annealed attributes, enums, snapshots, an `act` that counts and draws, and accumulation."""
    folder, edit = mine
    (folder / "habits.py").write_text(HABITS)
    edit("main.py", "from agent import", "import habits\nfrom agent import")
    edit("main.py", "    run.track(", "    habits.equip(agent, config)\n    run.track(")
    edit(
        "main.py",
        "        epsilon = linear",
        "        habits.turn(agent, run, step)\n        epsilon = linear",
    )
    noisy = "observation = observation + self.own_rng.random(dtype='f')"
    edit("agent.py", "return predict(", f"self.seen += 1; {noisy}; return predict(")
    edit("agent.py", "self.optimizer.zero_grad()", "self.seen % 7 or self.optimizer.zero_grad()")
    whole = rlcourse.train(folder, preset="smoke", out=tmp_path / "whole")
    stopped_run(folder, tmp_path / "run", monkeypatch)
    assert metrics(rlcourse.train(folder, resume=tmp_path / "run").folder) == metrics(whole.folder)

    edit("habits.py", '{"td": 1.0}', '{"td": 1.0, "new": 2.0}')
    further = rlcourse.train(
        folder, from_=whole.folder, seed=5, gamma=0.5, steps=8, out=tmp_path / "on"
    )
    row = metrics(further.folder)[0]
    assert (float(row["gamma"]), float(row["weights"])) == (0.5, 3.0)


def test_an_agent_that_is_itself_a_module_keeps_its_optimizer(mine, tmp_path, monkeypatch):
    folder, edit = mine
    edit("agent.py", "class Agent:", "class Agent(torch.nn.Module):")
    edit(
        "agent.py", "        self.actions = ", "        super().__init__()\n        self.actions = "
    )
    whole = rlcourse.train(folder, preset="smoke", out=tmp_path / "whole")
    stopped_run(folder, tmp_path / "run", monkeypatch)
    assert metrics(rlcourse.train(folder, resume=tmp_path / "run").folder) == metrics(whole.folder)


def test_a_package_and_a_constant_beside_the_settings_count_as_code(mine):
    folder, edit = mine
    (folder / "tools").mkdir()
    (folder / "tools/loss.py").write_text("K = 1")
    edit("agent.py", "import copy", "import copy\nfrom tools.loss import K")
    edit("config.py", "PRESETS =", "SCALE: float = 1.0\nPRESETS =")
    first = provenance.fingerprint(folder / "main.py", "")
    edit("tools/loss.py", "1", "2")
    edit("config.py", "SCALE: float = 1.0", "SCALE: float = 2.0")
    second = provenance.fingerprint(folder / "main.py", "")
    assert [name for name in first if first[name] != second[name]] == ["config.py", "tools/loss.py"]


def test_a_finished_run_keeps_its_origin_and_takes_no_credit_for_a_new_setting(mine, tmp_path):
    folder, edit = mine
    rlcourse.train(folder, preset="smoke", steps=8, baseline=True, out=tmp_path / "first")
    with pytest.raises(rlcourse.UserError, match="is a baseline"):
        rlcourse.train(folder, from_=tmp_path / "first", baseline=False)
    before = rlcourse.train(folder, from_=tmp_path / "first", out=tmp_path / "run").summary
    path = tmp_path / "run/config.json"
    path.write_text(
        json.dumps({k: v for k, v in json.loads(path.read_text()).items() if k != "from"})
    )
    edit("config.py", "    double: bool", "    scale: float = 0.1\n    double: bool")
    after = rlcourse.train(folder, resume=tmp_path / "run").summary
    assert before["from"] and after | {"seconds": 0} == before | {"seconds": 0}
