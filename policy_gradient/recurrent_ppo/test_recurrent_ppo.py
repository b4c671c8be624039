"""The checks, in the README's order. Run them with `rlcourse check .` or `pytest`."""

import numpy as np
import torch
from torch.nn.functional import mse_loss

from rlcourse.checks import check, close, expect, load, pick, require
from rlcourse.checks.fakes import SPACES, tensors
from rlcourse.checks.updates import expect_descent, record_update
from rlcourse.parts.clipping import clipped_loss, standardise

from agent import Agent
from config import Config
from memory import Samples, States, minibatches, to_sequences

CELL = {"cell": "h_t = x_t + h_(t-1) / 2"}


def make_agent():
    """Its cell has one unit, and both its heads repeat that unit."""
    agent = Agent(*SPACES, Config(device="cpu", hidden=(1,)), np.random.default_rng(0))
    agent.network.step = lambda features, state: features + state / 2
    agent.network.policy_head = agent.network.value_head = torch.nn.Identity()
    return agent


@check
def test_states():
    states = States(2, np.array([[1.0], [2.0]], np.float32))
    states.advance(0, np.array([[3.0], [4.0]], np.float32), np.array([False, True]))
    given = {"current": [1, 2], "new": [3, 4], "ended": [0, 1]}
    mistakes = {
        "the state is carried into the next episode": [3, 4],
        "the mask is reversed": [0, 4],
    }
    expect("the current state", states.current[:, 0], [3, 0], given, mistakes)
    states.advance(1, np.array([[5.0], [6.0]], np.float32), np.array([False, False]))
    mistakes = {"the state after each step is stored, not the one before": [[3, 0], [5, 6]]}
    given |= {"then new": [5, 6]}
    expect("the stored states", states.before[..., 0], [[1, 2], [3, 0]], given, mistakes)


@check
def test_unroll():
    case = load(__file__, "recurrence")
    features, first, ended = tensors(case, "features", "first", "ended")
    features.requires_grad_()
    states = make_agent().network.unroll(features[..., None], first[:, None], ended)
    expect("the shape of the states", states.shape, [4, 3, 1], {"time": 4, "sequences": 3})
    mistakes = {
        "the state is carried into the next episode": case["never_wiped"],
        "the state is reset one step early, before an episode's last step": case["wiped_early"],
        "the sequence starts from zeros, not from the given state": case["from_zero"],
    }
    given = pick(case, "features", "first", "ended") | CELL
    expect("the states", states[..., 0], case["states"], given, mistakes)
    (gradient,) = torch.autograd.grad(states[3, 2, 0], features)
    mistakes = {"the state is detached, so no gradient flows back in time": [0, 0, 0, 1]}
    expect("d h_3 / d x_t", gradient[:, 2], [1 / 8, 1 / 4, 1 / 2, 1], CELL, mistakes)


@check
def test_sequences():
    column = torch.tensor([[0.0, 10], [1, 11], [2, 12], [3, 13]])
    mistakes = {"a reshape has put steps that are not neighbours together": column.view(2, 4)}
    expected, given = [[0, 10, 2, 12], [1, 11, 3, 13]], {"column": column, "length": 2}
    expect("the sequences", to_sequences(column, 2), expected, given, mistakes)

    numbers, rng = torch.arange(3.0)[:, None] + 10 * torch.arange(7), np.random.default_rng(0)
    samples = Samples(*[numbers + 100 * k for k in range(7)])
    epochs = [list(minibatches(samples, 3, rng)) for _ in range(2)]
    for batch in epochs[0]:
        in_order = close(
            batch.observation - batch.observation[0], (numbers % 10)[:, : batch[0].shape[1]]
        )
        require(in_order, "the steps within a sequence are shuffled", batch=batch.observation)
        aligned = all(close(x - 100 * k, batch[0]) for k, x in enumerate(batch))
        require(aligned, "the fields of one sequence come from different sequences")
    sizes, given = [batch.action.shape[1] for batch in epochs[0]], {"sequences": 7, "size": 3}
    expect("the sizes", sizes, [3, 3, 1], given, {"the last few are dropped": [3, 3]})
    first, second = ([int(x) // 10 for batch in epoch for x in batch[0][0]] for epoch in epochs)
    require(sorted(first) == list(range(7)), "an epoch does not use each sequence once", used=first)
    require(first != second, "the order is the same in each epoch", order=first)


@check
def test_next_value():
    observation, following, state = torch.tensor([[[1.0], [2]], [[3], [5]], [[8], [0]]])
    _, value, next_value = make_agent().evaluate_steps(observation, following, state)
    given = {"observation": [1, 2], "next_observation": [3, 5], "state": [8, 0]} | CELL
    expect("the value", value, [5, 2], given, {"the stored state is not used": [1, 2]})
    mistakes = {
        "the next value skips this observation: it starts from the state before it": [7, 5],
        "the next value starts from a state of zeros": [3, 5],
    }
    expect("the next value", next_value, [5.5, 6], given, mistakes)


@check
def test_evaluate_sequences():
    case = load(__file__, "recurrence")
    features, first, ended = tensors(case, "features", "first", "ended")
    stale = torch.cat([first[None], torch.full((3, 3), 100.0)])
    batch = Samples(features[..., None], stale[..., None], ended, None, None, None, None)
    mistakes = {
        "every step starts from its stored state, so nothing is unrolled": features + stale / 2,
        "the sequence starts from zeros, not from its stored state": case["from_zero"],
        "the steps are flattened sequence first, and the other columns time first": case[
            "states"
        ].T,
    }
    mistakes = {name: np.ravel(values) for name, values in mistakes.items()}
    given = pick(case, "features", "ended") | {"state": stale} | CELL
    _, value = make_agent().evaluate_sequences(batch)
    expect("the values", value, case["states"].ravel(), given, mistakes)


def agent_and_batch(max_norm=0.0):
    """A small GRU, and three random sequences of four steps."""
    torch.manual_seed(0)
    config = Config(device="cpu", hidden=(3, 3), entropy_weight=0.3, max_norm=max_norm)
    agent = Agent(*SPACES, config, np.random.default_rng(0))
    torch.nn.init.normal_(agent.network.policy_head[-1].weight)  # entropy is flat near uniform
    batch = Samples(
        observation=torch.randn(4, 3, 1),
        state=torch.randn(4, 3, 3),
        ended=torch.eye(4, 3, dtype=torch.bool),
        action=torch.randint(3, (4, 3)),
        old_log_prob=-0.5 - torch.rand(4, 3),
        advantage=1 + 2 * torch.randn(4, 3),
        returns=torch.randn(4, 3),
    )
    return agent, batch


@check
def test_update():
    agent, batch = agent_and_batch()
    update = record_update(agent, lambda: agent.learn(batch))

    states = agent.network.unroll(
        agent.network.body(batch.observation), batch.state[0], batch.ended
    )
    logits, value = agent.network.heads(states.flatten(0, 1))
    policy = torch.distributions.Categorical(logits=logits)
    log_prob = policy.log_prob(batch.action.flatten())
    old_log_prob = batch.old_log_prob.flatten()
    advantage = standardise(batch.advantage.flatten(), agent.config.advantage_epsilon)
    policy_term = clipped_loss(log_prob, old_log_prob, advantage, agent.config.clip)
    value_loss, entropy = mse_loss(value, batch.returns.flatten()), policy.entropy().mean()
    value_term = agent.config.value_weight * value_loss
    bonus = agent.config.entropy_weight * entropy
    mistakes = {
        "the entropy is penalised, not rewarded": policy_term + value_term + bonus,
        "the entropy bonus is missing": policy_term + value_term,
        "the surrogate objective is minimised": -policy_term + value_term - bonus,
    }
    total = policy_term + value_term - bonus
    expect_descent("the total loss", update, agent.network.parameters(), total, mistakes)

    kl = 0.5 * (log_prob - old_log_prob).square().mean()
    for name, expected in {"value_loss": value_loss, "entropy": entropy, "kl": kl}.items():
        expect(f"the metric {name}", update.result[name], expected, {})


def gradient_norm(max_norm):
    agent, batch = agent_and_batch(max_norm)
    update = record_update(agent, lambda: agent.learn(batch))
    return torch.cat([gradient.flatten() for gradient in update.gradients.values()]).norm()


@check
def test_gradient_clipping():
    mistakes = {"the gradient is not clipped between backward() and step()": gradient_norm(0.0)}
    expect("the gradient's norm", gradient_norm(0.01), 0.01, {"max_norm": 0.01}, mistakes)
