"""The checks, in the README's order. Run them with `rlcourse check .` or `pytest`."""

import copy
import math

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete
from torch.nn.functional import mse_loss

from rlcourse.checks import check, close, expect, load, pick, require
from rlcourse.checks.fakes import fill, tensors
from rlcourse.checks.updates import expect_descent, record_update
from rlcourse.parts.transitions import Batch

from agent import Agent, reconstruction_loss, soft_value
from config import Config

CASE = load(__file__, "expectations")
GIVEN = pick(CASE, "logits", "first", "alpha")


def tabular_agent():
    settings = {name: float(CASE[name]) for name in ("gamma", "alpha")}
    config = Config(device="cpu", hidden=(), entropy_share=0.5, **settings)
    agent = Agent(Box(0, 1, (4,)), Discrete(3), config, np.random.default_rng(0))
    fill(agent.actor[1], CASE["logits"])
    for name in ("first", "second"):
        fill(getattr(agent.target_critics, name)[1], CASE[name])
        fill(getattr(agent.critics, name)[1], np.zeros((4, 3)))
    return agent


@check
def test_soft_value():
    mistakes = {
        "the entropy is left out": CASE["no_entropy"],
        "entropy is penalised, not rewarded": CASE["entropy_punished"],
        "the actions are averaged as well as weighted": CASE["value"] / 3,
    }
    logits, values, alpha = tensors(CASE, "logits", "first", "alpha")
    expect("V(s)", soft_value(logits, values, alpha), CASE["value"], GIVEN, mistakes)
    certain = soft_value(200 * logits, values, alpha)
    require(certain.isfinite().all(), "a probability of 0 gives 0 * log 0: use log_softmax")


@check
def test_target():
    reward, terminated = tensors(CASE, "reward", "terminated")
    observation, following = torch.eye(4).split(2)
    batch = Batch(observation, torch.zeros(2).long(), reward, following, terminated, torch.ones(2))
    mistakes = {
        "the higher of the twin critics is taken": CASE["higher"],
        "the next state's entropy is left out": CASE["hard"],
        "the target bootstraps past the end of the task": CASE["past_the_end"],
        "the online critics value the next state": CASE["y"] - CASE["hard"] + CASE["reward"],
    }
    target = tabular_agent().td_target(batch)
    given = GIVEN | pick(CASE, "second", "gamma", "reward", "terminated")
    expect("the target", target, CASE["y"], given | {"next states": "rows 2 and 3"}, mistakes)
    require(not target.requires_grad, "a gradient flows through the target")


@check
def test_actor_loss():
    agent = tabular_agent()
    features, values = torch.eye(4).requires_grad_(), tensors(CASE, "first")[0].requires_grad_()
    loss, entropy = agent.actor_loss(features, values)
    mistakes = {"the sign is reversed, so the actor seeks the worst action": -CASE["actor_loss"]}
    expect("the loss", loss, CASE["actor_loss"], GIVEN, mistakes)
    expect("the entropy", entropy, CASE["entropy"], GIVEN)
    inputs = agent.actor[1].weight, features, values, agent.log_alpha
    gradient, *leaks = torch.autograd.grad(loss, inputs, allow_unused=True)
    for leak, name in zip(leaks, ("encoder", "critics", "temperature"), strict=True):
        require(leak is None, f"the actor's loss trains the {name}")
    right = gradient is not None and close(gradient.T, CASE["actor_gradient"])
    require(right, "the gradient must flow through the probabilities")


@check
def test_temperature():
    agent, entropy = tabular_agent(), torch.tensor(0.2, requires_grad=True)
    inputs, gap = (agent.log_alpha, entropy), 0.2 - math.log(3) / 2
    slope, leak = torch.autograd.grad(agent.alpha_loss(entropy), inputs, allow_unused=True)
    mistakes = {"alpha falls when the entropy is already too low": -gap}
    given = {"entropy": 0.2, "target_entropy": math.log(3) / 2}
    expect("d loss / d log_alpha", slope, gap, given, mistakes)
    require(leak is None, "the temperature's loss trains the actor: detach the entropy")


def check_update(observations, observation, next_observation, **settings):
    """Each network must descend its own loss, and no other."""
    torch.manual_seed(0)
    config = Config(device="cpu", hidden=(8,), depth=2, latent=4, tau=0.5, **settings)
    agent = Agent(observations, Discrete(3), config, np.random.default_rng(0))
    for weight in agent.target_critics.parameters():
        weight.detach().mul_(0.5)
    reward, terminated = tensors(CASE, "reward", "terminated")
    action = torch.tensor([2, 0])
    batch = Batch(observation, action, reward, next_observation, terminated, torch.ones(2))
    target = agent.td_target(batch)
    old_targets = copy.deepcopy(agent.target_critics)
    update = record_update(agent, lambda: agent.learn(batch))

    features = agent.critics.encoder(observation)
    q1, q2 = agent.critics(features)
    loss = mse_loss(q1[[0, 1], action], target) + mse_loss(q2[[0, 1], action], target)
    expect("the metric critic_loss", update.result["critic_loss"], loss, {})
    if agent.from_pixels:
        term = reconstruction_loss(agent.decoder(features), observation / 255, features)
        expect("the metric reconstruction_loss", update.result["reconstruction_loss"], term, {})
        term = config.image_weight * term
        expect_descent("the decoder's loss", update, agent.decoder.parameters(), term)
        loss = loss + term
    expect_descent("the critics' loss", update, agent.critics.parameters(), loss)

    loss, entropy = agent.actor_loss(features, torch.minimum(q1, q2))
    expect_descent("the actor's loss", update, agent.actor.parameters(), loss)
    if config.entropy:
        loss = agent.alpha_loss(entropy)
        expect_descent("the temperature's loss", update, [agent.log_alpha], loss)
    else:
        require(update.gradient(agent.log_alpha) == 0, "alpha moves without config.entropy")
        expect("the temperature without config.entropy", update.result["alpha"], 0, {})

    halfway = (old_targets.first[1].weight + agent.critics.first[1].weight) / 2
    expect("the first target critic", agent.target_critics.first[1].weight, halfway, {"tau": 0.5})


@check
def test_update():
    observation, next_observation = torch.eye(4).split(2)
    check_update(Box(0, 1, (4,)), observation, next_observation, entropy=True)
    check_update(Box(0, 1, (4,)), observation, next_observation, entropy=False)


@check
def test_reconstruction_loss():
    reconstruction, image, features = tensors(CASE, "reconstruction", "image", "features")
    shape = 2, 1, 1, 3
    loss = reconstruction_loss(reconstruction.view(shape), image.view(shape), features[:, None])
    mistakes = {
        "the penalty on the features is missing": CASE["no_penalty"],
        "the batch is summed, not averaged": 2 * CASE["reconstruction_loss"],
    }
    given = pick(CASE, "reconstruction", "image", "features")
    expect("the loss", loss, CASE["reconstruction_loss"], given, mistakes)


@check
def test_update_on_images():
    frames = np.random.default_rng(0).integers(256, size=(2, 2, 1, 8, 8), dtype=np.uint8)
    observation, next_observation = torch.from_numpy(frames)
    check_update(Box(0, 255, (1, 8, 8), np.uint8), observation, next_observation)
