"""The checks, in the README's order. Run them with `rlcourse check .` or `pytest`."""

import numpy as np
import torch
from torch import nn

from rlcourse.checks import check, expect, load, pick, require
from rlcourse.checks.fakes import SPACES, numbered, table, tensors
from rlcourse.checks.updates import expect_gradient, record_update
from rlcourse.fast import Adam

from agent import Agent
from config import Config
from memory import priorities
from rescaling import inverse_rescale, rescale
from sequences import Sequence, n_step_returns

SUMS, CASE = load(__file__, "sums"), load(__file__, "sequence")
GIVEN = pick(CASE, "online", "target", "reward", "discount", "ahead")


class Counter(nn.Module):
    """Its Q-values are a table's, plus its state. Its state adds up its inputs, times `rate`."""

    def __init__(self, values, rate=0.0):
        super().__init__()
        self.table, self.rate = table(values), torch.tensor(rate, requires_grad=True)

    def unroll(self, observations, state):
        require(observations.shape[1], "an LSTM cannot unroll a burn-in of no steps")
        return observations, state + self.rate * observations.sum((1, 2))[:, None]

    def forward(self, observations, state):
        return self.table(observations) + state[:, None], self.unroll(observations, state)[1]


def agent_with(**settings):
    return Agent(*SPACES, Config(device="cpu", **settings), np.random.default_rng(0))


def one_sequence():
    def row(name, dtype=torch.float32):
        return torch.tensor(CASE[name], dtype=dtype).unsqueeze(0)

    observation = torch.eye(4).unsqueeze(0)
    return Sequence(
        state=torch.zeros(1, 1),
        burn_in=observation[:, :1],
        first=torch.tensor([False]),
        observation=observation,
        action=row("action", torch.int64),
        reward=row("reward"),
        discount=row("discount"),
        ahead=row("ahead", torch.int64),
        real=row("real", torch.bool),
    )


@check
def test_n_step_returns():
    given = pick(SUMS, "rewards", "n", "gamma")

    def ending(**how):
        steps = [numbered(t, reward) for t, reward in enumerate(SUMS["rewards"])]
        return n_step_returns([*steps[:-1], steps[-1]._replace(**how)], 3, SUMS["gamma"])

    reward, discount, ahead = ending()
    mistakes = {"the rewards are not discounted": SUMS["undiscounted"]}
    expect("reward", reward, SUMS["reward"], given, mistakes)
    expect("ahead", ahead, SUMS["ahead"], given)
    mistakes = {
        "the last steps have fewer than n rewards, so their power is lower": [0.9**3] * 5,
        "a time limit is taken for the end of the task": SUMS["final_discount"],
    }
    expect("discount", discount, SUMS["discount"], given, mistakes)
    expect("discount at a time limit", ending(truncated=True)[1], SUMS["discount"], given, mistakes)
    mistakes = {"the target bootstraps past the end of the task": SUMS["discount"]}
    discount = ending(terminated=True)[1]
    expect("discount where the task ends", discount, SUMS["final_discount"], given, mistakes)


@check
def test_priorities():
    mistakes = {
        "the padding counts in the mean": SUMS["padding_in_mean"],
        "the shares of the max and the mean are swapped": SUMS["swapped"],
    }
    found = priorities(SUMS["td_errors"].copy(), SUMS["real"].astype(bool))
    expect("the priority", found, SUMS["priority"], pick(SUMS, "td_errors", "real"), mistakes)


@check
def test_rescaling():
    x, y = tensors(SUMS, "x", "squashed")
    mistakes = {"the linear term is missing": y - 1e-3 * x, "the sign is lost": y.abs()}
    expect("h(x)", rescale(x), y, {"x": x}, mistakes)
    mistakes = {"the inverse leaves out the linear term": y.sign() * ((y.abs() + 1) ** 2 - 1)}
    expect("h^-1(y)", inverse_rescale(y), x, {"y": y}, mistakes, tolerance=2e-3)


@check
def test_burn_in():
    given = {"state": [[10.0], [20.0]], "burn_in": "adds 3 to a state", "first": [False, True]}
    batch = one_sequence()._replace(
        state=torch.tensor(given["state"]),
        burn_in=torch.ones(2, 3, 1),
        first=torch.tensor(given["first"]),
    )
    network = Counter(CASE["online"], 1.0)
    state = agent_with().burn_in(network, batch)
    mistakes = {
        "an episode's first sequence must start from zeros": [[13], [23]],
        "the stored state is not used": [[3], [0]],
        "the burn-in is not unrolled": [[10], [0]],
    }
    expect("the state", state, [[13], [0]], given, mistakes)
    require(not state.requires_grad, "a gradient flows through the burn-in")
    state = agent_with(stored_state=False).burn_in(network, batch)
    expect("the state without stored_state", state, [[3], [0]], given)
    state = agent_with().burn_in(network, batch._replace(burn_in=torch.ones(2, 0, 1)))
    expect("the state with no burn-in", state, [[10], [0]], given | {"burn_in": "empty"})


@check
def test_targets():
    values = [x[None].requires_grad_() for x in tensors(CASE, "online", "target")]
    mistakes = {
        "h^-1 is not applied to the next value before the reward is added": [
            CASE["not_unsquashed"]
        ],
        "the target network chooses the action": [CASE["target_chooses"]],
        "the values are not rescaled": [CASE["plain"]],
    }
    y = agent_with().td_target(one_sequence(), *values)
    expect("the TD target", y, [CASE["y"]], GIVEN, mistakes, tolerance=1e-3)
    require(not y.requires_grad, "a gradient flows through the target")
    y = agent_with(value_rescaling=False).td_target(one_sequence(), *values)
    expect("the TD target without value_rescaling", y, [CASE["plain"]], GIVEN)


@check
def test_update():
    agent = agent_with()  # only its own burn-in brings each network to the case's values
    agent.online, agent.target = Counter(CASE["online"] - 1, 1.0), Counter(CASE["target"] - 2, 2.0)
    agent.optimizer = Adam(agent.online.parameters())
    weights = torch.tensor([CASE["weight"]], dtype=torch.float32)
    update = record_update(agent, lambda: agent.learn(one_sequence(), weights))
    loss, td_errors = update.result
    given = GIVEN | pick(CASE, "action", "real", "weight")
    mistakes = {
        "the padding is learned from": CASE["with_padding"],
        "the importance sampling weights are not applied": CASE["unweighted"],
    }
    expect("the loss", loss, CASE["loss"], given, mistakes, tolerance=1e-3)
    expect("the TD errors", td_errors[:, :2], [CASE["td_errors"][:2]], given, tolerance=1e-3)
    gradient = update.gradient(agent.online.table.weight).T
    expect_gradient("the gradient", gradient, CASE["gradient"], given)
