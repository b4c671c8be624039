"""The kit's Adam is torch.optim.Adam."""

import copy

import pytest
import torch
from torch import nn

from rlcourse.fast import Adam, optimizer
from rlcourse.parts.schedules import set_learning_rate
from tests.harness import python


def networks():
    ours = nn.Sequential(nn.Linear(3, 8), nn.Tanh(), nn.Linear(8, 1))
    return ours, copy.deepcopy(ours)


def step(network, adam, x, layers=3):
    adam.zero_grad()
    network[:layers](x).square().mean().backward()
    adam.step()


@pytest.mark.parametrize(
    "options", [{}, {"betas": (0.5, 0.9)}, {"weight_decay": 0.1}, {"amsgrad": True}]
)
@pytest.mark.parametrize("has_kernel", [True, False])
def test_it_takes_torchs_steps_and_skips_a_weight_with_no_gradient(
    options, has_kernel, monkeypatch
):
    monkeypatch.setattr(optimizer, "_can_fuse", lambda: has_kernel)
    ours, theirs = networks()
    pairs = [
        (network, kind(network.parameters(), eps=1e-3, **options))
        for network, kind in ((ours, Adam), (theirs, torch.optim.Adam))
    ]
    for number in range(20):
        x = torch.randn(5, 3)
        for network, adam in pairs:
            set_learning_rate(adam, 0.01 / (1 + number))
            step(network, adam, x, layers=3 if number % 3 else 1)
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_torchs_schedulers_hooks_and_state_dicts_work_with_it():
    ours, theirs = networks()
    adam, reference = Adam(ours.parameters(), 0.1), torch.optim.Adam(theirs.parameters(), 0.1)
    schedulers = [torch.optim.lr_scheduler.ExponentialLR(one, 0.5) for one in (adam, reference)]
    calls = []
    adam.register_step_post_hook(lambda *_: calls.append(1))
    for _ in range(4):
        x = torch.randn(5, 3)
        step(ours, adam, x)
        step(theirs, reference, x)
        saved = adam.state_dict(), reference.state_dict()
        reference.load_state_dict(saved[0])
        adam.load_state_dict(saved[1])
        for scheduler in schedulers:
            scheduler.step()
    assert len(calls) == 4 and adam.param_groups[0]["lr"] == 0.1 / 16
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_a_gradient_that_is_laid_out_unlike_its_weight_is_read_correctly():
    weight = torch.zeros(2, 2, requires_grad=True)
    weight.grad = torch.tensor([[1.0, 1], [-1, 1]]).T
    Adam([weight], lr=1.0).step()
    torch.testing.assert_close(weight.detach(), -weight.grad)


def test_it_does_not_import_torchs_compiler():
    code = (
        "import sys, torch; from rlcourse.fast import Adam;"
        "w = torch.ones(1, requires_grad=True); adam = Adam([w]); w.sum().backward(); adam.step();"
        "adam.zero_grad(); adam.load_state_dict(adam.state_dict());"
        "print('torch._dynamo' in sys.modules)"
    )
    assert python("-c", code).strip() == "False"
