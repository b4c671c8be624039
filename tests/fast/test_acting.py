"""`predict` answers what the module itself answers, whatever has been done to the module."""

import numpy as np
import pytest
import torch
from torch import nn

from rlcourse.fast import acting, predict
from rlcourse.fast.mode import Mode
from tests.harness import module

GAIN = 1.0


class Network(nn.Module):
    offset = 0.0

    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(4, 8), nn.ReLU())
        self.head = nn.Linear(8, 3)
        self.scale, self.shifts = 1.0, [0.0]

    def forward(self, x):
        y = self.head(self.body(x)) * self.scale * GAIN + self.shifts[0] + Network.offset
        return y if self.training else y / y.std(1)[:, None]  # NumPy's std is another one


def double(module, inputs, output):
    return 2 * output


CHANGES = {
    "weights in place": lambda n, patch: n.head.weight.detach().add_(1),
    "new storage": lambda n, patch: setattr(n.head.weight, "data", n.head.weight.data / 2),
    "new parameter": lambda n, patch: setattr(n.head, "bias", nn.Parameter(torch.ones(3))),
    "attribute": lambda n, patch: setattr(n, "scale", 3.0),
    "item of a list": lambda n, patch: n.shifts.__setitem__(0, 2.0),
    "class attribute": lambda n, patch: patch.setattr(Network, "offset", 1.0),
    "global": lambda n, patch: patch.setitem(globals(), "GAIN", 2.0),
    "layer": lambda n, patch: setattr(n, "head", nn.Linear(8, 3)),
    "activation": lambda n, patch: n.body.__setitem__(1, nn.GELU()),
    "appended layer": lambda n, patch: n.body.append(nn.Tanh()),
    "eval": lambda n, patch: n.eval(),
    "hook": lambda n, patch: n.head.register_forward_hook(double),
    "method": lambda n, patch: patch.setattr(Network, "forward", lambda n, x: n.body(x)),
    "parametrization": lambda n, patch: nn.utils.parametrizations.spectral_norm(n.head).eval(),
}


@pytest.fixture(autouse=True)
def in_a_run():
    with Mode().applied():
        yield


def is_translated(network, x, monkeypatch):
    predict(network, x.numpy())
    with monkeypatch.context() as patch:
        patch.setattr(acting, "_through_torch", lambda *_: None)
        return predict(network, x.numpy()) is not None


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_to_the_network_is_followed_at_once(change, monkeypatch):
    network, x = Network(), torch.randn(5, 4)
    assert is_translated(network, x, monkeypatch)
    before = predict(network, x.numpy())
    CHANGES[change](network, monkeypatch)
    for _ in range(2):
        np.testing.assert_allclose(predict(network, x.numpy()), network(x).detach(), atol=1e-5)
    assert not np.array_equal(predict(network, x.numpy()), before)


@pytest.mark.parametrize("dueling", [False, True])
def test_the_lessons_networks_are_translated(dueling, monkeypatch):
    network = module("DQN/dqn", "network").QNetwork(4, 3, (16, 16), dueling)
    for x in torch.randn(1, 4), torch.randn(7, 4):
        assert is_translated(network, x, monkeypatch)
        np.testing.assert_allclose(predict(network, x.numpy()), network(x).detach(), atol=1e-5)


def test_an_operation_that_numpy_means_otherwise_is_not_trusted_because_it_once_agreed():
    class Spread(Network):
        def forward(self, x):
            return self.head(self.body(x)) * x.std(1)[:, None]

    network, x = Spread(), torch.randn(2, 4)
    predict(network, np.zeros((2, 4), np.float32))
    np.testing.assert_allclose(predict(network, x.numpy()), network(x).detach(), atol=1e-5)


def test_a_forward_pass_that_counts_is_run_once_for_each_call():
    class Counting(Network):
        def forward(self, x):
            self.scale += 1
            return self.body(x)

    network = Counting()
    for _ in range(3):
        predict(network, np.ones((1, 4), np.float32))
    assert network.scale == 4


def test_an_activation_that_works_in_place_does_so_for_arrays_too():
    class Residual(Network):
        def forward(self, x):
            hidden = self.body[0](x)
            return self.body[1](hidden) + hidden

    network, x = Residual(), torch.randn(2, 4)
    network.body[1].inplace = True
    nn.init.zeros_(network.body[0].bias)
    predict(network, np.zeros((2, 4), np.float32))
    np.testing.assert_allclose(predict(network, x.numpy()), network(x).detach(), atol=1e-5)
