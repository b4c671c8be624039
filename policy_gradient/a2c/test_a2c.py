"""The checks, in the README's order. Run them with `rlcourse check .` or `pytest`."""

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete

from rlcourse.checks import check, expect, load, pick, require
from rlcourse.checks.fakes import SPACES, RecordingOptimizer, fill, tensors
from rlcourse.parts.transitions import Steps

from agent import Agent, n_step_returns
from config import Config
from memory import Rollout


def make_agent(case):
    settings = {name: float(case[name]) for name in ("gamma", "value_weight", "entropy_weight")}
    config = Config(device="cpu", hidden=(), **settings)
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
    expect("the policy's loss", policy_loss, case["loss"], given, mistakes)
    (leak,) = torch.autograd.grad(policy_loss, agent.network.value_head.weight, allow_unused=True)
    require(leak is None, "the policy's loss trains the value head: detach the advantage")
    mistakes = {"a (batch, 1) column met a (batch,) row and was broadcast": case["value_broadcast"]}
    expect("the value's loss", value_loss, case["value_loss"], given, mistakes)
    expect("the entropy", entropy, case["entropy"], given, {"it is summed": 4 * case["entropy"]})


def gradient_of(head, case):
    agent, (action, reward) = make_agent(case), tensors(case, "action", "reward")
    agent.optimizer = RecordingOptimizer(agent.network.get_submodule(head))
    agent.optimizer.lr = 0.0
    (now, following), no = torch.eye(8).split(4), torch.zeros(4, dtype=torch.bool)
    rollout = Steps(*[x[None] for x in (now, action.long(), reward, following, no, no)])
    agent.learn(rollout)
    agent.learn(rollout)
    require(len(agent.optimizer.gradients) == 2, "the optimizer does not take exactly one step")
    return agent.optimizer.gradients[1]


@check
def test_update():
    case = load(__file__, "actor_critic")
    given = pick(case, "logits", "action", "reward", "value", "next_value", "gamma")
    given |= pick(case, "value_weight", "entropy_weight")
    mistakes = {
        "entropy is punished, not rewarded": case["entropy_punished"],
        "the entropy bonus is missing": case["no_entropy"],
        "gradients pile up from one update to the next: zero them": 2 * case["gradient"],
    }
    gradient = gradient_of("actor", case)[:4]
    expect("the gradient of the logits", gradient, case["gradient"], given, mistakes)
    gradient = gradient_of("value_head", case)
    require(not gradient[4:].any(), "a gradient flows through the returns, into the next values")
    mistakes = {"value_weight is not applied": case["unweighted"]}
    expect("the gradient of the values", gradient, case["value_gradient"], given, mistakes)
