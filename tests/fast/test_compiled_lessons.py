"""The fast path gives the answers of plain PyTorch and plain Python."""

import copy

import numpy as np
import pytest
import torch
from torch import nn

from rlcourse.fast import acting, compiler, libraries, update
from rlcourse.fast.loops import fast_loop
from rlcourse.fast.optimizer import Adam
from rlcourse.fast.update import fast_update
from rlcourse.lesson import find
from rlcourse.storage import checkpoint
from tests.harness import metrics, module, python, slow_except

needs_compiler = pytest.mark.skipif(not compiler.available(), reason="no C++ compiler")


@pytest.mark.parametrize("max_norm", [0.0, 0.05, 1e6])
@pytest.mark.parametrize("style", ["gradients", "backward", "no private kernel"])
def test_adam_is_torch_optims_adam(style, max_norm, monkeypatch):
    if style == "no private kernel":
        monkeypatch.delattr(torch, "_fused_adam_")
    ours = nn.Sequential(nn.Linear(3, 8), nn.Tanh(), nn.Linear(8, 1))
    theirs = copy.deepcopy(ours)
    adam = Adam(ours.parameters(), 0.01, max_norm, eps=1e-3)
    reference = torch.optim.Adam(theirs.parameters(), eps=1e-3)
    for step in range(20):
        x = torch.randn(5, 3)
        adam.lr = reference.param_groups[0]["lr"] = 0.01 / (1 + step)
        if style == "backward":
            adam.zero_grad()
            ours(x).square().mean().backward()
            adam.step()
        else:
            adam.step(torch.autograd.grad(ours(x).square().mean(), adam.parameters))
        reference.zero_grad()
        theirs(x).square().mean().backward()
        nn.utils.clip_grad_norm_(theirs.parameters(), max_norm or np.inf)
        reference.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_clipping_scales_a_gradient_that_two_weights_share_only_once():
    x, y = (torch.zeros(3, requires_grad=True) for _ in range(2))
    adam = Adam([x, y], 0.1, max_norm=0.5)
    adam.step(torch.autograd.grad(((x + y) * torch.tensor([3.0, 4, 0])).sum(), [x, y]))
    torch.testing.assert_close(adam.means[0], adam.means[1])


class NeedsTensors(nn.Linear):
    def forward(self, x):
        return super().forward(x).softmax(dim=1)


@pytest.mark.parametrize("kind", ["plain", "dueling", "tanh", "unknown layer", "needs tensors"])
def test_predict_follows_the_live_weights(kind):
    q_network = module("DQN/dqn", "network").QNetwork
    network = {
        "plain": q_network(4, 3, (16, 16), False),
        "dueling": q_network(4, 3, (16,), True),
        "tanh": nn.Sequential(nn.Linear(4, 3), nn.Tanh()),
        "unknown layer": nn.Sequential(nn.Linear(4, 3), nn.GELU()),
        "needs tensors": NeedsTensors(4, 3),
    }[kind]
    for rows in (1, 7, 2):
        x = torch.randn(rows, 4)
        np.testing.assert_allclose(
            acting.predict(network, x.numpy()), network(x).detach(), atol=1e-4
        )
        for weight in network.parameters():
            weight.detach().add_(0.1)
            if rows == 7:
                weight.data = weight.data / 2  # new storage
    assert (acting._known[network][0] is not None) == (kind in ("plain", "dueling", "tanh"))


def test_a_loop_that_numba_cannot_compile_runs_anyway(capsys):
    @fast_loop
    def total(numbers):
        return sum(int(word) for word in f"{numbers!r}".strip("[]").split(","))

    assert total([1, 2]) == 3 and "plain Python" in capsys.readouterr().err


def test_a_compiled_loop_checks_its_bounds():
    sum_tree = module("PER/proportional", "sum_tree")
    with pytest.raises(IndexError):
        sum_tree.set_mass(sum_tree.empty(4), 4, 1.0)
    assert sum_tree.set_mass.compiles


class Fitter:
    def __init__(self, habit=None):
        torch.manual_seed(0)
        self.network = nn.Linear(2, 1)
        self.lstm = nn.LSTM(2, 1)
        self.optimizer = Adam(self.network.parameters(), 0.1)
        self.habit, self.calls, self.offset, self.rng = habit, 0, 1.0, np.random.default_rng(0)

    @fast_update
    def learn(self, x, scale):
        offset = self.rng.random() if self.habit == "numpy" else self.offset
        loss = (self.network(x) * scale - offset).square().mean()
        if self.habit == "counts":
            self.calls += 1
        if self.habit == "lstm":
            loss = loss + self.lstm(x[None])[0].mean()
        if self.habit == "prints":
            print("learning")
        if self.habit == "backward":
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()
        else:
            self.optimizer.step(torch.autograd.grad(loss, self.optimizer.parameters))
        return loss.item() if self.habit == "item" else loss.detach()


def fit(monkeypatch, compiling, habit=None, change=None):
    monkeypatch.setattr(update, "compiling", compiling)
    agent, losses = Fitter(habit), []
    for step in range(8):
        agent.optimizer.lr = 0.1 * abs(step - 5)  # it passes through 0
        rows = 5 if change == "batch" and step > 3 else 4
        if change == "attribute" and step > 3:
            agent.offset = -3.0
        losses.append(float(agent.learn(torch.randn(rows, 2), 1 + step / 4)))
    return [*losses, agent.calls]


@needs_compiler
@pytest.mark.parametrize("change", [None, "batch", "attribute"])
def test_schedules_and_changes_reach_a_compiled_update(change, monkeypatch, capsys):
    compiled = fit(monkeypatch, True, change=change)
    assert ("eagerly" in capsys.readouterr().err) == bool(change)
    assert compiled == pytest.approx(fit(monkeypatch, False, change=change), rel=1e-4)


@pytest.mark.parametrize("habit", ["backward", "counts", "item", "lstm", "numpy", "prints"])
def test_an_update_that_a_graph_would_change_runs_eagerly(habit, monkeypatch, capsys):
    assert fit(monkeypatch, True, habit) == fit(monkeypatch, False, habit)
    assert "runs eagerly" in capsys.readouterr().err


@needs_compiler
def test_a_torch_without_our_private_names_costs_only_speed(tmp_path):
    script = find("ppo").folder / "main.py"
    (tmp_path / "stripped.py").write_text(
        "import runpy, sys, torch\n"
        "del torch._fused_adam_, torch._foreach_norm, torch._foreach_div, torch._C._aoti\n"
        "del torch.utils._pytree\n"
        "sys.modules['torch.utils._pytree'] = sys.modules['torch._inductor'] = None\n"
        f"sys.path.insert(0, {str(script.parent)!r})\n"
        f"runpy.run_path({str(script)!r}, run_name='__main__')\n"
    )
    output = python("stripped.py", "--preset", "smoke", "--compile", "on", cwd=tmp_path)
    assert "runs eagerly" in output and "verdict" in output


def test_a_fused_kernel_that_takes_other_arguments_costs_only_speed(monkeypatch):
    expected = fit(monkeypatch, False)
    monkeypatch.setattr(torch, "_fused_adam_", lambda: None)
    assert fit(monkeypatch, False) == pytest.approx(expected, rel=1e-4)


def test_a_broken_compiler_costs_only_speed(monkeypatch):
    monkeypatch.delattr(compiler, "build")
    assert fit(monkeypatch, True) == fit(monkeypatch, False)


@needs_compiler
@slow_except("sac")
def test_compiled_and_eager_lessons_agree_and_a_compiled_run_resumes(one, main, tmp_path):
    for mode in ("on", "off"):
        result = main(one, "--preset", "smoke", "--compile", mode, "--out", mode)
        compiles = mode == "off" or module(one.name, "main").Config.compiles
        assert result.code == 0 and ("eagerly" not in result.output) == compiles
    compiled, eager = metrics(tmp_path / "on"), metrics(tmp_path / "off")
    for name, value in eager[0].items():  # later on, rounding can tip an argmax and the runs part
        assert float(compiled[0][name]) == pytest.approx(float(value), rel=0.02), name

    (tmp_path / "on" / checkpoint.LATEST).unlink()  # go back to the one before
    assert "step 0 of" not in main(one, "--resume", "on").output
    assert metrics(tmp_path / "on") == compiled


def test_the_quicker_products_keep_float32s_precision():
    a, b = torch.randn(2, 256, 256)
    try:
        libraries.multiply_with_onednn(True)
        product = a @ b
    finally:
        libraries.multiply_with_onednn(False)
    assert (product - a.double() @ b.double()).abs().max() < 1e-3  # bfloat16 errs by 0.1
