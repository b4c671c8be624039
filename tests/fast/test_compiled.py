"""Whatever an update says, a compiled run gives what its Python gives.

Most cases replay the traced graph in place of compiling it, which takes half a minute each time.
"""

import copy
import itertools
import os
import random
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn

from rlcourse.fast import Adam, compiled, compiler, fast_update, guards
from rlcourse.fast.guards import Guards
from rlcourse.fast.mode import Mode
from rlcourse.parts.schedules import set_learning_rate

needs_compiler = pytest.mark.skipif(not compiler.available(), reason="no C++ compiler")
GOAL = 1.0
THIS_FILE = Path(__file__)
KNOBS = {"goal": 1.0}
CHANGE_AT = 5  # a call that is not audited, so that only the guards can notice


class Learner:
    bias = 0.0

    def __init__(self, error, after, optimizer):
        self.online = nn.Sequential(nn.Linear(2, 3), nn.Tanh(), nn.Dropout(0.1), nn.Linear(3, 1))
        self.target = copy.deepcopy(self.online)
        self.optimizer = optimizer(self.online.parameters(), lr=0.1)
        self.error, self.after = error, after
        self.goal, self.calls, self.history, self.array = 1.0, 0, [], np.ones(1, np.float32)
        self.options, self.level = SimpleNamespace(goal=1.0), torch.ones(())
        self.rng, self.counter = np.random.default_rng(0), itertools.count()

    @fast_update
    def learn(self, x, scale):
        with torch.no_grad():
            target = self.target(x) + self.bias
        loss = (scale * self.online(x) - target - self.error(self, x)).square().mean()
        self.optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.online.parameters(), 1.0)
        self.optimizer.step()
        self.after(self)
        return {"loss": loss.detach()}


def fit(compiles, error=None, after=None, change=None, optimizer=Adam, kind=Learner, calls=10):
    torch.manual_seed(0)
    random.seed(0)
    agent = kind(error or (lambda agent, x: 1), after or (lambda agent: None), optimizer)
    record = []
    with Mode(compiles=compiles).applied(), pytest.MonkeyPatch.context() as patch:
        for call in range(1, calls + 1):
            set_learning_rate(agent.optimizer, 0.02 * abs(call - 8))  # it passes through 0
            if call == CHANGE_AT and change:
                change(agent, patch)
            rows = 6 if getattr(agent, "longer", False) else 4
            record.append(float(agent.learn(torch.randn(rows, 2), 1 + call / 4)["loss"]))
            record += [-1.0 if w.grad is None else w.grad.sum().item() for w in weights(agent)]
    return [*record, *(w.sum().item() for w in weights(agent)), agent.calls, len(agent.history)]


def weights(agent):
    return [*agent.online.parameters(), *agent.target.parameters()]


def pairs(agent):
    return zip(agent.target.parameters(), agent.online.parameters(), strict=True)


@pytest.fixture
def notes(monkeypatch, capsys):
    """Compare the two modes, and return what the compiled one said."""

    def replaying(graph, inputs):
        return torch.no_grad()(lambda inputs: graph(*inputs))

    def compare(**case):
        expected = fit(False, **case)
        capsys.readouterr()
        assert fit(True, **case) == pytest.approx(expected, rel=1e-4, abs=1e-5)
        return capsys.readouterr().err

    monkeypatch.setattr(compiler, "build", replaying)
    return compare


def assign_data(agent, patch=None):
    for old, new in pairs(agent):
        old.data = 0.5 * old.data + 0.5 * new.data


def copy_data(agent):
    for old, new in pairs(agent):
        old.data.copy_(0.5 * old.data + 0.5 * new.data)


def share_data(agent, patch):
    for old, new in pairs(agent):
        old.data = new.data


def helper(agent, x):
    return agent.goal * GOAL * KNOBS["goal"] * agent.options.goal * agent.level


def with_array(agent, x):
    return torch.from_numpy(agent.array)


CHANGES = {
    "target.data assigned": assign_data,
    "target.data shared": share_data,
    "global": lambda a, patch: patch.setitem(globals(), "GOAL", -2.0),
    "item of a global": lambda a, patch: patch.setitem(KNOBS, "goal", -2.0),
    "attribute": lambda a, patch: setattr(a, "goal", -2.0),
    "attribute of an attribute": lambda a, patch: setattr(a.options, "goal", -2.0),
    "class attribute": lambda a, patch: patch.setattr(Learner, "bias", 2.0),
    "shadowed class attribute": lambda a, patch: setattr(a, "bias", 2.0),
    "equal tensor": lambda a, patch: setattr(a, "level", torch.ones(())),
    "function": lambda a, patch: setattr(a, "error", lambda agent, x: 3),
    "eval": lambda a, patch: a.online.eval(),
    "layer's setting": lambda a, patch: setattr(a.online[2], "p", 0.5),
    "layer": lambda a, patch: a.online.__setitem__(1, nn.ReLU()),
    "new target": lambda a, patch: setattr(a, "target", copy.deepcopy(a.online)),
    "frozen layer": lambda a, patch: a.online[0].requires_grad_(False),
    "forward hook": lambda a, patch: a.online.register_forward_hook(lambda m, x, y: -y),
    "gradient hook": lambda a, patch: a.online[0].bias.register_hook(lambda g: -g),
    "betas": lambda a, patch: a.optimizer.param_groups[0].update(betas=(0.0, 0.5)),
    "optimizer reset": lambda a, patch: a.optimizer.state.clear(),
    "batch size": lambda a, patch: setattr(a, "longer", True),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_between_updates_counts_from_the_very_next_one(change, notes):
    assert "eagerly from here" in notes(error=helper, change=CHANGES[change])


@pytest.mark.parametrize("change", ["layer's setting", "equal tensor", "optimizer reset", "layer"])
def test_without_versions_of_dicts_their_items_are_compared(change, notes, monkeypatch):
    monkeypatch.setattr(guards, "_dict_version", lambda: None)
    assert "eagerly from here" in notes(error=helper, change=CHANGES[change])


def test_a_change_inside_an_array_counts(notes):
    said = notes(error=with_array, change=lambda a, patch: a.array.fill(3))
    assert "self.array has changed" in said


def test_a_closures_variable_counts(notes):
    goal = 1.0

    def change(agent, patch):
        nonlocal goal
        goal = -goal

    def case():
        return fit(True, error=lambda agent, x: goal, change=change)

    first, goal = case(), 1.0
    assert first == pytest.approx(fit(False, error=lambda agent, x: goal, change=change), rel=1e-4)


ERRORS = {
    "numpy": lambda a, x: torch.as_tensor(x.numpy().sum(1, keepdims=True)),
    "tolist": lambda a, x: x.tolist()[0][0],
    "item": lambda a, x: x.sum().item(),
    "np.asarray": lambda a, x: float(np.asarray(x).sum()),
    "branch on a value": lambda a, x: 1 if x.sum() > 0 else 2,
    "shape from a value": lambda a, x: len(x[x > 0]),
    "NumPy's generator": lambda a, x: a.rng.random(),
    "Python's generator": lambda a, x: random.random(),
    "clock": lambda a, x: float(time.time() > 0),
    "file": lambda a, x: float(bool(THIS_FILE.read_text())),
    "list of tensors": lambda a, x: torch.tensor([a.level]),
    "legacy constructor": lambda a, x: torch.FloatTensor([a.level]),
    "iterator": lambda a, x: next(a.counter),
    "print": lambda a, x: print("learning") or 1,
}


def keeps_a_result(agent):
    agent.newest = agent.online[0].bias.detach().clone()


EFFECTS = {
    "keeps a result that it never reads": keeps_a_result,
    "assigns .data": assign_data,
    "counts": lambda a: setattr(a, "calls", a.calls + 1),
    "appends": lambda a: a.history.append(1),
    "rebinds a tensor": lambda a: setattr(a, "level", a.level * 0.9),
    "decays its learning rate": lambda a: set_learning_rate(a.optimizer, 0.02 * 7),
}


@pytest.mark.parametrize("error", ERRORS)
def test_an_update_that_reads_what_a_graph_cannot_never_runs_compiled(error, notes):
    assert "runs eagerly: " in notes(error=ERRORS[error])


@pytest.mark.parametrize("effect", EFFECTS)
def test_an_update_that_does_what_a_graph_cannot_never_runs_compiled(effect, notes):
    assert "runs eagerly: " in notes(error=helper, after=EFFECTS[effect])


def test_a_flag_that_is_set_to_what_it_already_was_is_still_set_later(notes):
    def raises_a_flag(agent):
        agent.calls = 0

    assert "self.calls has changed" in notes(
        after=raises_a_flag, change=lambda a, _: setattr(a, "calls", 7)
    )


class Stepping(Learner):
    """Its gradients come from outside the compiled method, and sometimes a layer has none."""

    def learn(self, x, scale):
        self.history.append(1)
        layers = self.online[:1] if len(self.history) == CHANGE_AT else self.online
        loss = layers(x).square().mean()
        loss.backward()
        self.step({"loss": 0.0})
        return {"loss": loss.detach()}

    @fast_update
    def step(self, log):
        self.optimizer.step()
        self.optimizer.zero_grad()
        self.after(log)


@pytest.mark.parametrize("keep", [lambda x: x, lambda x: x.detach(), lambda x: x.numpy()[:1]])
def test_a_gradient_that_is_kept_is_not_overwritten_by_the_next_update(keep, notes):
    kept = []
    assert notes(change=lambda agent, _: kept.append(keep(agent.online[0].bias.grad))) == ""
    np.testing.assert_allclose(kept[1], kept[0], rtol=1e-4)


def test_a_missing_gradient_is_not_taken_for_zeros(notes):
    assert "eagerly from here" in notes(kind=Stepping)


def test_an_update_that_writes_into_its_argument_runs_eagerly(notes):
    assert "changes its arguments" in notes(kind=Stepping, after=lambda log: log.update(loss=1.5))


def test_an_environment_variable_is_not_frozen(notes):
    case = {"error": lambda a, x: float(os.environ.get("GOAL", 1))}
    assert "eagerly" in notes(**case, change=lambda a, patch: patch.setenv("GOAL", "4"))


@pytest.mark.parametrize("kind", [torch.optim.Adam, torch.optim.SGD, torch.optim.RMSprop])
def test_torchs_own_optimizers_follow_the_schedule(kind, notes):
    assert fit(False, optimizer=kind)[-10:] != fit(False, optimizer=kind, calls=7)[-10:]
    notes(optimizer=kind)


class Accumulating(Learner):
    @fast_update
    def learn(self, x, scale):
        loss = (scale * self.online(x) - self.target(x)).square().mean()
        loss.backward()  # the target's gradients are never cleared
        self.optimizer.step()
        self.optimizer.zero_grad()
        return {"loss": loss.detach()}


ORDINARY = {
    "plain": {},
    "infinite tensor": {
        "error": lambda a, x: a.level.clamp(max=1),
        "change": lambda a, _: a.level.fill_(np.inf),
    },
    "copy_ through .data": {"after": copy_data},
    "gradients kept between updates": {"kind": Accumulating},
    "synced target": {"change": lambda a, _: a.target.load_state_dict(a.online.state_dict())},
    "tensor changed in place": {"error": helper, "change": lambda a, _: a.level.fill_(3)},
    "attribute that it does not read": {"change": lambda a, _: setattr(a, "calls", 9)},
    "equal number": {"error": helper, "change": lambda a, _: setattr(a, "goal", float("1"))},
}


@pytest.mark.parametrize("case", ORDINARY)
def test_ordinary_code_stays_compiled(case, notes):
    assert notes(**ORDINARY[case]) == ""


def test_the_audit_catches_what_the_guards_miss(notes, monkeypatch):
    monkeypatch.setattr(Guards, "change", lambda self: None)
    monkeypatch.setitem(globals(), "CHANGE_AT", 8)
    assert "another result" in notes(error=helper, change=CHANGES["global"])


def test_a_wrong_library_never_counts(notes, monkeypatch):
    def stuck(graph, inputs):
        return torch.no_grad()(lambda inputs: graph(*(x.clone() for x in inputs)))

    monkeypatch.setattr(compiler, "build", stuck)
    assert "the compiled library gives another result" in notes()


def test_a_broken_compiler_costs_only_speed(notes, monkeypatch):
    monkeypatch.delattr(compiler, "build")
    assert "runs eagerly" in notes()


def test_a_bug_in_the_update_keeps_its_traceback():
    with pytest.raises(ZeroDivisionError):
        fit(True, error=lambda agent, x: 1 / 0)


@needs_compiler
def test_a_real_library_agrees_is_unmoved_by_audits_and_is_rebuilt_if_damaged(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "first"))
    first = fit(True, after=copy_data)
    assert first == pytest.approx(fit(False, after=copy_data), rel=1e-3, abs=1e-4)
    assert "eagerly" not in capsys.readouterr().err
    monkeypatch.setattr(compiled, "AUDIT_EVERY", 1)
    assert fit(True, after=copy_data) == first and capsys.readouterr().err == ""

    (library,) = tmp_path.rglob("*.so")
    whole = library.read_bytes()
    library.unlink()  # this process has it loaded
    library.write_bytes(whole[: len(whole) // 2])
    monkeypatch.setattr(compiler, "_compile", lambda graph, inputs, path: path.write_bytes(whole))
    assert fit(True, after=copy_data) == first and library.read_bytes() == whole
