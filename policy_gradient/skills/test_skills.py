"""The checks, in the README's order. Run them with `rlcourse check .` or `pytest`."""

import numpy as np
import torch
from gymnasium.spaces import Box

from rlcourse.checks import check, expect, load, pick, require
from rlcourse.checks.fakes import fill, tensors
from rlcourse.checks.updates import expect_gradient, record_update
from rlcourse.parts.transitions import Batch

from agent import Agent
from config import Config
from discriminator import diversity_reward
from plane import Plane
from wrappers import WithSkill

CASE = load(__file__, "diversity")
GIVEN = pick(CASE, "logits", "skill")
SEEN = torch.cat([torch.eye(2), torch.eye(3)[CASE["skill"].astype(int)]], 1)


def tabular_agent(**settings):
    config = Config(device="cpu", hidden=(), skills=3, **settings)
    agent = Agent(Box(0, 1, (5,)), Box(-1, 1, (1,)), config, np.random.default_rng(0))
    fill(agent.discriminator.head, CASE["logits"])
    return agent


@check
def test_skill_sampling():
    env = WithSkill(Plane(), 4)
    first, again = (
        np.array([env.reset(seed=seed)[0]["skill"].copy() for seed in range(600)]) for _ in range(2)
    )
    require((np.sort(first) == [0, 0, 0, 1]).all(), "the skill is not one-hot", skills=first[:5])
    expect("each skill's share", first.mean(0), [0.25] * 4, {"skills": 4}, tolerance=0.07)
    require((first == again).all(), "the same seed gives another skill: reset first, then sample")
    kept = env.step(np.zeros(2))[0]["skill"]
    expect("the skill after a step", kept, again[-1], {"skill at the reset": again[-1]})


@check
def test_discriminator():
    discriminator = tabular_agent().discriminator
    expect("the logits", discriminator(SEEN), CASE["logits"], {"observation": SEEN})
    mistakes = {
        "this is the most probable skill's, not the real one's": CASE["likeliest"],
        "this is q, not its log": np.exp(CASE["log_prob"]),
    }
    expect("log q(z | s)", discriminator.log_prob(SEEN), CASE["log_prob"], GIVEN, mistakes)


@check
def test_reward():
    reward = diversity_reward(tensors(CASE, "log_prob")[0].requires_grad_(), 3)
    mistakes = {
        "log p(z) is left out, so ending an episode early would pay": CASE["log_prob"],
        "log p(z) has the wrong sign": CASE["prior_added"],
    }
    expect("the reward", reward, CASE["reward"], pick(CASE, "log_prob") | {"skills": 3}, mistakes)
    require(not reward.requires_grad, "a gradient flows through the reward")


@check
def test_discriminator_update():
    agent = tabular_agent()
    optimizers = [agent.discriminator_optimizer]
    update = record_update(agent, lambda: agent.learn_discriminator(SEEN), optimizers)
    reward, loss = update.result
    mistakes = {"the discriminator learns to be wrong": -CASE["loss"]}
    expect("the loss", loss, CASE["loss"], GIVEN, mistakes)
    expect("the reward", reward, CASE["reward"], GIVEN)
    gradient = update.gradient(agent.discriminator.head.weight).T
    expect_gradient("the gradient", gradient, CASE["gradient"], GIVEN)
    reward, _ = tabular_agent(diversity=False).learn_discriminator(SEEN)
    expect("the reward without config.diversity", reward, [0, 0], GIVEN)


@check
def test_fixed_temperature():
    agent = tabular_agent()
    reward, _ = agent.learn_discriminator(SEEN)
    batch = Batch(SEEN, torch.zeros(2, 1), reward, SEEN, torch.zeros(2).bool(), torch.ones(2))
    optimizers = [agent.actor_optimizer, agent.critic_optimizer]
    update = record_update(agent, lambda: agent.learn(batch), optimizers)
    require(update.gradient(agent.log_alpha) == 0, "the temperature is trained")
    expect("the temperature", update.result["alpha"], agent.config.alpha, {})
