"""The checks, in the README's order. Run them with `rlcourse check .` or `pytest`."""

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete

from rlcourse.checks import check, expect, load, pick, require
from rlcourse.checks.fakes import SPACES, fill, tensors
from rlcourse.checks.updates import expect_gradient, record_update
from rlcourse.parts.transitions import Steps

from agent import Agent, n_step_returns
from config import Config
from memory import Rollout


def make_agent(case, max_norm=0.0):
    settings = {name: float(case[name]) for name in ("gamma", "value_weight", "entropy_weight")}
    config = Config(device="cpu", hidden=(), max_norm=max_norm, **settings)
    agent = Agent(Box(0, 1, (8,)), Discrete(3), config, np.random.default_rng(0))
    fill(agent.network.actor[-1], np.vstack([case["logits"], np.zeros((4, 3))]))
    fill(agent.network.value_head, [*case["value"], *case["next_value"]])
    return agent


@check
def test_rollout():
    rollout, number = Rollout(3, 2, *SPACES), np.array([0, 10])
    for t in range(3):
        require(not rollout.full, "the rollout is full too soon", steps_added=t)
        observation, ends = number[:, None], number == 11
        rollout.add(Steps(observation, number % 3, number / 2, observation + 1, ends, ~ends))
        number += 1
    require(rollout.full, "self.time does not move on by one", time=rollout.time)
    steps, numbers = rollout.take(), np.array([[0, 10], [1, 11], [2, 12]])
    ends, given = numbers == 11, {"observations": "two environments count from 0 and from 10"}
    fields = numbers[..., None], numbers % 3, numbers / 2, numbers[..., None] + 1, ends, ~ends
    for name, actual, expected in zip(Steps._fields, steps, fields, strict=True):
        expect(name, actual, expected, given, {"this field is not stored": 0 * expected})


@check
def test_n_step_returns():
    case = load(__file__, "n_step")
    names = "reward", "terminated", "truncated", "next_value"
    reward, terminated, truncated, next_value = tensors(case, *names)
    rollout = Steps(None, None, reward, None, terminated, truncated)
    mistakes = {
        "a time limit is taken for the end of the task": case["limit_is_end"],
        "the return runs on past a time limit, into the next episode": case["past_the_limit"],
        "the return runs on past the end of the task": case["past_the_end"],
        "every step bootstraps at once, as in the one-step actor-critic": case["one_step"],
        "the last row does not bootstrap": case["no_bootstrap"],
    }
    returns = n_step_returns(rollout, next_value, float(case["gamma"]))
    expect("G", returns, case["returns"], pick(case, "gamma", *names), mistakes)


@check
def test_losses():
    case = load(__file__, "actor_critic")
    agent, (action, returns) = make_agent(case), tensors(case, "action", "returns")
    policy_loss, value_loss, entropy = agent.losses(torch.eye(8)[:4], action.long(), returns)
    given = pick(case, "logits", "action", "value", "returns")
    mistakes = {
        "the minus sign is missing, so good actions become rarer": -case["loss"],
        "the weights are the returns, not the advantages": case["no_baseline"],
        "a (batch, 1) column met a (batch,) row and was broadcast": case["broadcast"],
    }
    expect("the policy loss", policy_loss, case["loss"], given, mistakes)
    (leak,) = torch.autograd.grad(policy_loss, agent.network.value_head.weight, allow_unused=True)
    require(leak is None, "the policy loss trains the value head: detach the advantage")
    mistakes = {"a (batch, 1) column met a (batch,) row and was broadcast": case["value_broadcast"]}
    expect("the value loss", value_loss, case["value_loss"], given, mistakes)
    expect("the entropy", entropy, case["entropy"], given, {"it is summed": 4 * case["entropy"]})


def one_update(case, max_norm=0.0):
    """The case's network, and the record of an update on it."""
    agent = make_agent(case, max_norm)
    action, reward = tensors(case, "action", "reward")
    observation, next_observation = torch.eye(8).split(4)
    never = torch.zeros(4, dtype=torch.bool)
    fields = observation, action.long(), reward, next_observation, never, never
    rollout = Steps(*[field[None] for field in fields])  # one step of four environments
    update = record_update(agent, lambda: agent.learn(rollout))
    return agent.network, update


@check
def test_update():
    case = load(__file__, "actor_critic")
    network, update = one_update(case)
    given = pick(case, "logits", "action", "reward", "value", "next_value", "gamma")
    given |= pick(case, "value_weight", "entropy_weight")
    mistakes = {
        "the entropy is penalised, not rewarded": case["entropy_punished"],
        "the entropy bonus is missing": case["no_entropy"],
    }
    gradient = update.gradient(network.actor[-1].weight).T[:4]
    expect_gradient("the gradient of the logits", gradient, case["gradient"], given, mistakes)
    gradient = update.gradient(network.value_head.weight).T
    require(not gradient[4:].any(), "a gradient flows through the returns, into the next values")
    mistakes = {"value_weight is not applied": case["unweighted"]}
    expect_gradient("the gradient of the values", gradient, case["value_gradient"], given, mistakes)

    action, reward, next_value = tensors(case, "action", "reward", "next_value")
    returns = reward + float(case["gamma"]) * next_value
    losses = make_agent(case).losses(torch.eye(8)[:4], action.long(), returns)
    require(isinstance(update.result, dict), "the metrics are not returned as a dict")
    for name, expected in zip(("policy_loss", "value_loss", "entropy"), losses, strict=True):
        expect(f"the metric {name}", update.result.get(name), expected, given)


def gradient_norm(update):
    return torch.cat([gradient.flatten() for gradient in update.gradients.values()]).norm()


@check
def test_gradient_clipping():
    case = load(__file__, "actor_critic")
    _, unclipped = one_update(case)
    _, clipped = one_update(case, max_norm=0.01)
    mistakes = {
        "the gradient is not clipped between backward() and step()": gradient_norm(unclipped)
    }
    expect("the gradient's norm", gradient_norm(clipped), 0.01, {"max_norm": 0.01}, mistakes)
