# Synced copy of PER/ranked/shared_checks.py; edit that file.
"""The checks that are the same for both kinds of prioritized replay."""

import numpy as np
import torch

from rlcourse.checks import check, expect, load, pick, require
from rlcourse.checks.fakes import SPACES, give_tables
from rlcourse.checks.updates import expect_gradient, record_update

import cliffwalk
from agent import Agent
from config import Config
from memory import importance_weights

# torch's first optimizer imports its compiler, which can take longer than a check is given.
torch.optim.SGD([torch.zeros(1)])


def agent_and_batch(case):
    config = Config(device="cpu", gamma=float(case["gamma"]), error_clip=float(case["clip"]))
    agent = Agent(*SPACES, config, np.random.default_rng(0))
    return agent, give_tables(agent, case)


@check
def test_importance_weights():
    case = load(__file__, "weights")
    weights = importance_weights(case["probabilities"].copy(), int(case["size"]), case["beta"])
    mistakes = {
        "the weights are not divided by the largest": case["unscaled"],
        "the weights are divided by their sum, not by the largest": case["sum_to_one"],
        "the exponent is beta, not -beta, which doubles the bias": case["wrong_sign"],
        "beta is ignored": case["no_beta"],
    }
    given = pick(case, "probabilities", "size", "beta")
    expect("the batch of weights", weights, case["weights"], given, mistakes)


@check
def test_double_target():
    case = load(__file__, "weighted_update")
    agent, batch = agent_and_batch(case)
    target = agent.td_target(batch)
    mistakes = {
        "the target bootstraps past a terminal state": case["past_the_end"],
        "the terminal mask is reversed": case["mask_reversed"],
        "the next value is not discounted": case["no_discount"],
        "the online network values the next state, not the target network": case["online_only"],
        "the target network both chooses and values, as in plain DQN": case["target_only"],
        "the two networks have swapped roles": case["swapped"],
    }
    given = pick(case, "gamma", "reward", "terminated", "next_online", "next_target")
    expect("the TD target", target, case["y"], given, mistakes)
    require(not target.requires_grad, "a gradient flows through the target")


@check
def test_weighted_update():
    case = load(__file__, "weighted_update")
    agent, batch = agent_and_batch(case)
    weights = torch.tensor(case["weights"], dtype=torch.float32)
    given = pick(case, "online", "action", "y", "clip", "weights")
    update = record_update(agent, lambda: agent.learn(batch, weights))
    loss, _ = update.result

    twice = "the importance-sampling weights are applied twice"
    mistakes = {
        twice: case["weights_squared"],
        f"{twice}: inside the loss and outside it": case["weights_both"],
        f"{twice}: inside the loss, they are squared with the error": case["weights_inside"],
        "the importance-sampling weights are not applied": case["unweighted"],
        "the losses are averaged or broadcast before they meet their weights": case["mean_weight"],
        "a (batch, 1) column met a (batch,) row and was broadcast": case["broadcast"],
        "the loss is the squared error, not Huber's": case["squared"],
        "the error is clipped at 1, not at self.clip": case["clip_of_one"],
        "the loss is summed, not averaged": case["summed"],
    }
    expect("the loss", loss, case["loss"], given, mistakes)
    expect_gradient("the gradient", update.gradient(agent.online.weight).T, case["gradient"], given)

    # A real step, so that TD errors from before it and after it differ.
    agent.optimizer = torch.optim.SGD(agent.online.parameters(), lr=0.1)
    _, errors = agent.learn(batch, weights)
    mistakes = {
        "the TD errors keep their sign": case["signed_errors"],
        "the TD errors keep their sign, reversed": -case["signed_errors"],
        "the priority is the weighted TD error": case["weighted_errors"],
        "the priority is the loss, not the TD error": case["huber_errors"],
        "the priority is the weighted loss, not the TD error": case["weighted_losses"],
        "the TD errors are measured after the step": case["later_errors"],
    }
    expect("the batch of |TD errors|", errors, case["errors"], given, mistakes)


@check
def test_cliffwalk():
    """The whole replay buffer at once: tabular Q-learning from it must find the true values."""
    updates = cliffwalk.updates_to_learn(4, cliffwalk.PrioritizedReplay, seed=0, max_updates=3_000)
    require(updates < 3_000, "Q-learning from this replay buffer fails on a cliffwalk of 4 states")
