"""The checks, in the README's order. Run them with `rlcourse check .` or `pytest`."""

from dataclasses import replace

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete
from torch.nn.functional import mse_loss

from rlcourse.checks import check, close, expect, load, pick, require
from rlcourse.checks.fakes import fill, tensors
from rlcourse.checks.updates import expect_descent, record_update

from agent import Agent
from clipping import clipped_loss, standardise
from config import Config
from gae import advantages
from impala import Residual
from masking import masked
from memory import Samples, minibatches
from normalizer import Normalizer, RewardScaler

BATCH_FIELDS = ("action", "old_log_prob", "advantage", "returns")


@check
def test_gae():
    case = load(__file__, "gae")
    names = "reward", "value", "next_value", "terminated", "truncated"
    arrays = [tensor.numpy() for tensor in tensors(case, *names)]
    mistakes = {
        "a time limit is taken for the end of the task": case["limit_is_end"],
        "the trace runs on past a time limit, into the next episode": case["past_the_limit"],
        "delta bootstraps past the end of the task": case["past_the_end"],
        "the trace is never cut": case["never_cut"],
        "the trace decays by lam, not gamma * lam": case["no_gamma"],
        "the trace decays by gamma, not gamma * lam": case["no_lambda"],
        "these are the returns: the value is not subtracted": case["advantage"] + case["value"],
    }
    found = advantages(*arrays, float(case["gamma"]), float(case["lam"]))
    expect("the advantage", found, case["advantage"], pick(case, "gamma", "lam", *names), mistakes)
    require(close(arrays[0], case["reward"]), "the rewards are overwritten")


@check
def test_clipped_loss():
    case = load(__file__, "clipped")
    names = "log_prob", "old_log_prob", "advantage"
    log_prob, old, advantage = tensors(case, *names)
    loss = clipped_loss(log_prob.requires_grad_(), old, advantage, float(case["clip"]))
    mistakes = {
        "the minus sign is missing": -case["loss"],
        "the ratio is not clipped": case["unclipped"],
        "only the clipped term is used, so a bad move can never be undone": case["always_clipped"],
        "the larger of the two terms is taken, not the smaller": case["optimistic"],
    }
    given = pick(case, "clip", *names)
    expect("the loss", loss, case["loss"], given, mistakes)
    require(loss.requires_grad, "no gradient reaches the policy")
    expect("its gradient", torch.autograd.grad(loss, log_prob)[0], case["gradient"], given)


@check
def test_standardise():
    case = load(__file__, "clipped")
    mistakes = {"the variance divides by n, and torch's by n - 1": case["population"]}
    found = standardise(*tensors(case, "advantage"))
    expect("the advantages", found, case["standardised"], pick(case, "advantage"), mistakes)
    tiny, given = torch.tensor([-0.01, 0, 0.01]), {"advantage": [-0.01, 0, 0.01], "epsilon": 0.09}
    mistakes = {"epsilon is not added to the standard deviation": [-1, 0, 1]}
    expect("tiny advantages", standardise(tiny, 0.09), [-0.1, 0, 0.1], given, mistakes)
    mistakes = {"a minibatch of one gives NaN": [np.nan]}
    expect("a lone advantage", standardise(torch.tensor([3.0])), [3], {"advantage": [3]}, mistakes)


@check
def test_minibatches():
    samples, rng = (
        Samples(*[torch.arange(9.0) + 10 * k for k in range(6)]),
        np.random.default_rng(0),
    )
    epochs = [list(minibatches(samples, 4, rng)) for _ in range(2)]
    sizes, given = [len(batch.action) for batch in epochs[0]], {"steps": 9, "size": 4}
    expect("the sizes", sizes, [4, 4, 1], given, {"the last few steps are dropped": [4, 4]})
    has_masks = all(batch.action_mask is not None for batch in epochs[0])
    require(has_masks, "the action masks are left out of the minibatches")
    unmasked = next(minibatches(samples._replace(action_mask=None), 4, rng))
    require(unmasked.action_mask is None, "a task with no action masks gets some")
    aligned = all(close(x - 10 * k, batch[0]) for batch in epochs[0] for k, x in enumerate(batch))
    require(aligned, "the fields of one row come from different steps")
    first, second = ([int(x) for batch in epoch for x in batch.observation] for epoch in epochs)
    require(sorted(first) == list(range(9)), "an epoch does not use each step once", used=first)
    require(first != second, "the order is the same in each epoch", order=first)


@check
def test_masking():
    logits, mask = np.log([[1.0, 2, 3], [4, 5, 1]]), np.array([[1, 0, 1], [0, 1, 1]], bool)
    given = {"logits": logits, "action_mask": mask}
    right = [[1 / 4, 0, 3 / 4], [0, 5 / 6, 1 / 6]]
    mistakes = {
        "an illegal logit is set to 0, which leaves it a chance": [
            [0.2, 0.2, 0.6],
            np.divide([1, 5, 1], 7),
        ],
        "the legal actions are the ones masked": [[0, 1, 0], [1, 0, 0]],
    }
    for convert in (np.array, torch.tensor):
        found = torch.as_tensor(masked(convert(logits), convert(mask)))
        expect("the probabilities", found.softmax(1), right, given, mistakes)
        require(found.isfinite().all(), "an infinite logit makes the entropy NaN", logits=found)
    expect("the logits with no mask", masked(logits, None), logits, {"logits": logits})


def agent_and_batch(case, max_norm=0.0):
    settings = {name: float(case[name]) for name in ("clip", "value_weight", "entropy_weight")}
    config = Config(device="cpu", hidden=(), max_norm=max_norm, advantage_epsilon=1e-8, **settings)
    agent = Agent(Box(0, 1, (4,)), Discrete(3), config, np.random.default_rng(0))
    fill(agent.network.actor[-1], case["logits"])
    fill(agent.network.critic[-1], case["value"])
    action, old_log_prob, advantage, returns = tensors(case, *BATCH_FIELDS)
    return agent, Samples(torch.eye(4), action.long(), old_log_prob, advantage, returns)


@check
def test_loss():
    case = load(__file__, "clipped")
    agent, batch = agent_and_batch(case)
    loss, value_loss, entropy, log_prob = agent.loss(batch)
    given = pick(case, "logits", "value", *BATCH_FIELDS, "clip", "value_weight", "entropy_weight")
    expect("log pi(a | s)", log_prob, case["log_prob"], given)
    expect("the value loss", value_loss, case["value_loss"], given)
    expect("the entropy", entropy, case["entropy"], given)
    mistakes = {
        "the entropy is penalised, not rewarded": case["entropy_punished"],
        "the advantages are not standardised": case["raw_advantages"],
    }
    expect("the total loss", loss, case["total"], given, mistakes)
    agent.config = replace(agent.config, advantage_epsilon=1e9)  # the advantages then vanish
    rest = case["value_weight"] * case["value_loss"] - case["entropy_weight"] * case["entropy"]
    mistakes = {"standardise is not given config.advantage_epsilon": case["total"]}
    expect("the loss with a huge epsilon", agent.loss(batch)[0], rest, given, mistakes)
    heads = agent.network.actor[-1].weight, agent.network.critic[-1].weight
    gradients = torch.autograd.grad(loss, heads, allow_unused=True)
    require(all(x is not None for x in gradients), "no gradient reaches one of the two heads")


@check
def test_masked_loss():
    case = load(__file__, "clipped")
    agent, batch = agent_and_batch(case)
    only_the_action_taken = torch.eye(3, dtype=torch.bool)[batch.action]
    _, _, entropy, log_prob = agent.loss(batch._replace(action_mask=only_the_action_taken))
    given = {"action": batch.action, "action_mask": only_the_action_taken}
    mistakes = {"Agent.loss ignores the mask that the policy acted under": case["log_prob"]}
    expect("log pi(a | s) of the only legal action", log_prob, np.zeros(4), given, mistakes)
    expect("the entropy with one legal action", entropy, 0, given)


@check
def test_update():
    case = load(__file__, "clipped")
    agent, batch = agent_and_batch(case)
    update = record_update(agent, lambda: agent.learn(batch))

    logits, value = agent.network(batch.observation)
    policy = torch.distributions.Categorical(logits=logits)
    log_prob = policy.log_prob(batch.action)
    (advantage,) = tensors(case, "standardised")
    policy_term = clipped_loss(log_prob, batch.old_log_prob, advantage, agent.config.clip)
    value_term = agent.config.value_weight * mse_loss(value, batch.returns)
    bonus = agent.config.entropy_weight * policy.entropy().mean()
    mistakes = {
        "no gradient flows through the entropy bonus": policy_term + value_term,
        "no gradient flows through the surrogate objective": value_term - bonus,
    }
    total = policy_term + value_term - bonus
    expect_descent("the total loss", update, agent.network.parameters(), total, mistakes)

    kl = 0.5 * np.mean((case["log_prob"] - case["old_log_prob"]) ** 2)
    for name, expected in (pick(case, "value_loss", "entropy") | {"kl": kl}).items():
        expect(f"the metric {name}", update.result[name], expected, {})


def gradient_norm(max_norm):
    agent, batch = agent_and_batch(load(__file__, "clipped"), max_norm)
    update = record_update(agent, lambda: agent.learn(batch))
    return torch.cat([gradient.flatten() for gradient in update.gradients.values()]).norm()


@check
def test_gradient_clipping():
    mistakes = {"the gradient is not clipped between backward() and step()": gradient_norm(0.0)}
    expect("the gradient's norm", gradient_norm(0.01), 0.01, {"max_norm": 0.01}, mistakes)


@check
def test_normalizer():
    case = load(__file__, "statistics")
    given = pick(case, "rows")
    for cuts in ([1, 2, 3], [3], [1]):  # one row at a time, and then in unequal batches
        normalizer = Normalizer((3,))
        for rows in np.split(case["rows"], cuts):
            normalizer.observe(rows)
        mistakes = {"only the latest rows count": rows.mean(0)}
        expect("the mean", normalizer.mean, case["mean"], given, mistakes)
        mistakes = {"the gap between the two means is left out of the variance": [0, 0, 0]}
        expect("the variance", normalizer.variance, case["variance"], given, mistakes)
    scaled = normalizer.scale(case["probe"][None].astype(np.float32))
    mistakes = {"the result is not clipped": [case["unclipped"]]}
    expect("the scaled row", scaled, [case["scaled"]], given | pick(case, "probe"), mistakes)
    require(scaled.dtype == np.float32, "the result is not float32, which the network needs")
    require(close(normalizer.mean, case["mean"]), "scaling moves the statistics")


@check
def test_reward_scaler():
    case = load(__file__, "statistics")
    reward, ended = (x.numpy() for x in tensors(case, "reward", "ended"))
    scaler = RewardScaler(3, float(case["gamma"]))
    scaler.scale(reward[:2], ended[:2])
    mistakes = {
        "the sum runs on into the next episode": case["never_reset"],
        "the sum starts again with each rollout": case["forgotten"],
        "the standard deviation is that of single rewards, not of their sum": case["by_rewards"],
    }
    given = pick(case, "gamma", "reward", "ended") | {"rollouts": "two, of two steps each"}
    scaled = scaler.scale(reward[2:], ended[2:])
    expect("the second rollout's rewards", scaled, case["rewards"], given, mistakes)


@check
def test_residual():
    block, x = Residual(1), np.array([-2.0, 0.5, 3.0])
    for layer, weight, bias in ((block.first, 2.0, -2.0), (block.second, -1.0, 0.25)):
        torch.nn.init.dirac_(layer.weight).detach().mul_(weight)
        torch.nn.init.constant_(layer.bias, bias)
    added = 0.25 - np.maximum(2 * np.maximum(x, 0) - 2, 0)
    given = {"x": x, "first": "2 x - 2", "second": "0.25 - x"}
    mistakes = {
        "the input is not added back": added,
        "relu(x) is added back, not x": np.maximum(x, 0) + added,
    }
    found = block(torch.tensor(x, dtype=torch.float32).view(1, 1, 1, 3)).flatten()
    expect("the block's output", found, x + added, given, mistakes)
