"""The checks, in the README's order. Run them with `rlcourse check .` or `pytest`."""

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete

from rlcourse.checks import check, expect, load, pick, require
from rlcourse.checks.fakes import fill, numbered, tensors
from rlcourse.checks.updates import expect_gradient, record_update

from agent import Agent
from config import Config
from distributions import Categorical, Gaussian
from memory import Episodes, Samples, reward_to_go


def gaussian(case):
    distribution = Gaussian(2, 1.0)
    distribution.log_std.detach().copy_(torch.tensor(case["std"]).log())
    return distribution


def agent_and_samples(case, **settings):
    config = Config(device="cpu", hidden=(), **settings)
    agent = Agent(Box(0, 1, (4,)), Discrete(3), config, np.random.default_rng(0))
    fill(agent.network.actor[-1], case["logits"])
    fill(agent.network.critic[-1], case["value"])
    action, returns = tensors(case, "action", "returns")
    return agent, Samples(torch.eye(4), action.long(), returns)


@check
def test_sampling():
    case, rng = load(__file__, "log_probs"), np.random.default_rng(0)
    logits = np.tile(case["logits"][0], (10_000, 1)).astype(np.float32)
    actions = Categorical(3).sample(logits, rng)
    expect("the shape of the actions", np.shape(actions), [10_000], {"rows": 10_000})
    shares, given = np.bincount(actions, minlength=3) / len(actions), {"logits": logits[0]}
    mistakes = {"every row takes the most likely action, or shares one sample": [1, 0, 0]}
    expect("each action's share", shares, case["shares"], given, mistakes, tolerance=0.02)

    mean = np.tile(case["mean"][0], (10_000, 1)).astype(np.float32)
    actions, given = gaussian(case).sample(mean, rng), {"mean": mean[0], "std": case["std"]}
    require(np.abs(actions).max() > 1, "the action is clipped, so its log-probability is wrong")
    mistakes = {
        "log_std is used as the standard deviation": np.abs(np.log(case["std"])),
        "all rows share one sample": [0, 0],
    }
    expect("the actions' std", actions.std(0), case["std"], given, mistakes, tolerance=0.08)
    expect("the actions' mean", actions.mean(0), mean[0], given, tolerance=0.12)


@check
def test_log_probs():
    case = load(__file__, "log_probs")
    logits, action, mean, drawn = tensors(case, "logits", "action", "mean", "drawn")
    mistakes = {
        "this is the probability, not its log": case["prob"],
        "the logits are not normalised": case["raw_logit"],
    }
    log_prob, given = Categorical(3).log_prob(logits, action.long()), pick(case, "logits", "action")
    expect("log pi(a)", log_prob, case["log_prob"], given, mistakes)
    mistakes = {
        "the action's dimensions are averaged, not summed": case["averaged"],
        "- log std is missing, so a wider policy would always look better": case["no_log_std"],
        "the constant log(2 pi) / 2 is missing": case["no_constant"],
    }
    log_prob, given = gaussian(case).log_prob(mean, drawn), pick(case, "mean", "std", "drawn")
    expect("the log-density", log_prob, case["density"], given, mistakes)
    require(log_prob.requires_grad, "no gradient reaches log_std")


@check
def test_reward_to_go():
    case = load(__file__, "returns")
    mistakes = {
        "the bootstrap value is left out": case["ended"],
        "the rewards are not discounted": case["undiscounted"],
        "each step is credited with the rewards before it too": case["whole_episode"],
        "the returns are in reverse order": case["backwards"],
    }
    returns = reward_to_go(list(case["rewards"]), case["gamma"], case["beyond"])
    given = pick(case, "rewards", "gamma") | {"bootstrap_value": case["beyond"]}
    expect("G", returns, case["cut_off"], given, mistakes)


@check
def test_episode_ends():
    case, memory = load(__file__, "returns"), Episodes(2)
    for t, reward in enumerate(case["rewards"]):
        ends = t == 2
        memory.add([numbered(t, reward, terminated=ends), numbered(t, reward, truncated=ends)])
    returns = memory.returns(case["gamma"], lambda observation: float(observation[0]) + 7)
    mistakes = {
        "a time limit is taken for the end of the task": [*case["ended"]] * 2,
        "the return bootstraps past the end of the task": [*case["cut_off"]] * 2,
        "the last observation is valued, not the next one": [*case["ended"], *case["one_early"]],
    }
    given = pick(case, "rewards", "gamma") | {
        "episodes": "0 -> 1 -> 2 -> 3 twice: terminated, then truncated",
        "value": "V(s) = s + 7",
    }
    expect("the returns", returns, [*case["ended"], *case["cut_off"]], given, mistakes)


@check
def test_advantage():
    case = load(__file__, "reinforce")
    agent, samples = agent_and_samples(case)
    advantage, given = agent.advantage(samples), pick(case, "returns", "value")
    mistakes = {"the sign is reversed": -case["advantage"], "V is not subtracted": case["returns"]}
    expect("the advantage", advantage, case["advantage"], given, mistakes)
    require(not advantage.requires_grad, "a gradient flows through the advantage")
    agent, samples = agent_and_samples(case, value_baseline=False)
    mistakes = {"V is subtracted when the baseline is switched off": case["advantage"]}
    expect(
        "the weight with no baseline", agent.advantage(samples), case["returns"], given, mistakes
    )


@check
def test_policy_gradient():
    case = load(__file__, "reinforce")
    agent, samples = agent_and_samples(case)
    update = record_update(agent, lambda: agent.learn_policy(samples), [agent.optimizer])
    mistakes = {
        "the minus sign is missing, so good actions become rarer": -case["loss"],
        "the weights are the returns, not the advantages": case["no_baseline"],
        "the probability is used, not its log": case["no_log"],
        "a (batch, 1) column met a (batch,) row and was broadcast": case["broadcast"],
        "the loss is summed, not averaged": 4 * case["loss"],
    }
    given = pick(case, "logits", "action", "advantage")
    expect("the loss", update.result[0], case["loss"], given, mistakes)
    gradient = update.gradient(agent.network.actor[-1].weight).T
    expect_gradient("the gradient of the logits", gradient, case["gradient"], given)


@check
def test_value_update():
    case = load(__file__, "reinforce")
    agent, samples = agent_and_samples(case)
    update = record_update(agent, lambda: agent.learn_value(samples), [agent.value_optimizer])
    mistakes = {"a (batch, 1) column met a (batch,) row and was broadcast": case["value_broadcast"]}
    given = pick(case, "returns", "value")
    expect("the loss", update.result, case["value_loss"], given, mistakes)
    gradient = update.gradient(agent.network.critic[-1].weight).T
    expect_gradient("the gradient of the values", gradient, case["value_gradient"], given)
