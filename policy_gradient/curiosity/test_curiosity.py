"""The checks, in the README's order. Run them with `rlcourse check .` or `pytest`."""

import numpy as np
import torch

from rlcourse.checks import check, expect, load, pick, require
from rlcourse.checks.fakes import SPACES, table, tensors
from rlcourse.parts.transitions import Steps

from agent import Agent
from bonuses import Distillation, Dynamics
from config import Config

CASE, STREAMS = load(__file__, "surprises"), load(__file__, "streams")
STEPS = torch.eye(3)[:2], tensors(CASE, "action")[0].long(), torch.eye(3)[1:]
WALK = {"steps": "from state 0 to 1, and from 1 to 2; each table has a row for each state"}


def agent_and_rollout():
    settings = {name: float(STREAMS[name]) for name in ("gamma", "bonus_gamma", "lam")}
    agent = Agent(*SPACES, Config(device="cpu", num_envs=1, **settings), np.random.default_rng(0))
    reward, reached, ended = (
        x[:, None] for x in tensors(STREAMS, "reward", "reached", "terminated")
    )
    seen, action = reached[..., None], torch.zeros(4, 1).long()
    return agent, Steps(0 * seen, action, reward, seen, ended, torch.zeros_like(ended))


@check
def test_distillation():
    module = Distillation((3,), 2, 2)
    module.target, module.predictor = table(CASE["target"]), table(CASE["predictor"])
    surprise, loss = module(*STEPS)
    mistakes = {
        "the state that was left is judged, not the one that was reached": CASE["error_before"],
        "the features are summed, not averaged": 2 * CASE["error"],
    }
    given = WALK | pick(CASE, "target", "predictor")
    expect("the surprise", surprise, CASE["error"], given, mistakes)
    expect("the loss", loss, CASE["error"], given, mistakes)
    require(loss.requires_grad, "the loss has no gradient for the predictor")


@check
def test_bonus():
    agent, rollout = agent_and_rollout()
    agent.curiosity = lambda before, action, after: (after.square().sum(1), None)
    bonus = agent.bonus(rollout)
    given = pick(STREAMS, "reached", "terminated", "bonus_gamma") | {"surprise": "after^2"}
    expect("the normalizer's mean", agent.normalizer.mean, [STREAMS["reached"].mean()], given)
    mistakes = {"the bonus's sum starts again with each episode": STREAMS["scaled_by_episode"]}
    expect("the shape of the bonus", np.shape(bonus), [4, 1], given)
    expect("the bonus", bonus[:, 0], STREAMS["scaled"], given, mistakes)


@check
def test_two_advantages():
    agent, rollout = agent_and_rollout()
    inputs = [STREAMS[name][:, None].astype("f") for name in ("bonus", "value", "next_value")]
    found = agent.two_advantages(rollout, *inputs)
    given = pick(STREAMS, "reward", "bonus", "terminated", "value", "next_value")
    given |= pick(STREAMS, "gamma", "bonus_gamma", "lam")
    expect("the shape of the advantages", np.shape(found), [4, 1, 2], given)
    mistakes = {"the reward runs on past the end of the task": STREAMS["endless"]}
    expect("the reward's advantage", found[:, 0, 0], STREAMS["extrinsic"], given, mistakes)
    mistakes = {
        "the bonus stops at the episode's end": STREAMS["episodic"],
        "after an end, the bonus goes on from the new episode's state": STREAMS["last_observation"],
        "the bonus has the reward's discount": STREAMS["wrong_gamma"],
    }
    expect("the bonus's advantage", found[:, 0, 1], STREAMS["intrinsic"], given, mistakes)


@check
def test_dynamics():
    module = Dynamics((3,), 2, 2)
    module.encoder, module.inverse, module.ahead = (
        table(CASE[name]) for name in ("target", "inverse", "ahead")
    )
    surprise, loss = module(*STEPS)
    given = WALK | {"encoder": CASE["target"]} | pick(CASE, "inverse", "ahead", "action")
    mistakes = {"the factor of 1/2 is missing": 2 * CASE["surprise"]}
    expect("the surprise", surprise, CASE["surprise"], given, mistakes)
    mistakes = {"the shares of the two losses are swapped": CASE["swapped"]}
    expect("the loss", loss, CASE["loss"], given, mistakes)
    leak, learning = (
        torch.autograd.grad(x.sum(), module.encoder.weight, retain_graph=True, allow_unused=True)[0]
        for x in (surprise, loss)
    )
    require(leak is None, "the surprise trains the encoder: detach phi and phi'")
    require(learning is not None, "the inverse model does not train the encoder")
