"""The checks, in the README's order. Run them with `rlcourse check .` or `pytest`."""

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete

from rlcourse.checks import check, expect, load, pick, require
from rlcourse.checks.fakes import SPACES, table, tensors
from rlcourse.checks.updates import expect_descent, record_update
from rlcourse.parts.clipping import clipped_loss, standardise
from rlcourse.parts.transitions import Steps

from agent import Agent
from bonuses import IntrinsicCuriosityModule, RandomNetworkDistillation
from config import Config
from memory import Samples

CASE, STREAMS = load(__file__, "surprises"), load(__file__, "streams")
STEPS = torch.eye(3)[:2], tensors(CASE, "action")[0].long(), torch.eye(3)[1:]
WALK = {"steps": "from state 0 to 1, and from 1 to 2; each table has a row for each state"}


def agent_and_rollout():
    settings = {name: float(STREAMS[name]) for name in ("gamma", "bonus_gamma", "lam")}
    agent = Agent(*SPACES, Config(device="cpu", num_envs=1, **settings), np.random.default_rng(0))
    reward, reached, terminated = tensors(STREAMS, "reward", "reached", "terminated")
    rollout = Steps(
        observation=torch.zeros(4, 1, 1),
        action=torch.zeros(4, 1, dtype=torch.int64),
        reward=reward.view(4, 1),
        next_observation=reached.view(4, 1, 1),
        terminated=terminated.view(4, 1),
        truncated=torch.zeros(4, 1, dtype=torch.bool),
    )
    return agent, rollout


@check
def test_rnd():
    module = RandomNetworkDistillation(features=3, hidden=(), latent=2)
    module.target, module.predictor = table(CASE["target"]), table(CASE["predictor"])
    error, loss = module(*STEPS)
    mistakes = {
        "the error is that of the state that was left, not the one reached": CASE["error_before"],
        "the features are summed, not averaged": 2 * CASE["error"],
    }
    given = WALK | pick(CASE, "target", "predictor")
    expect("the prediction error", error, CASE["error"], given, mistakes)
    expect("the loss", loss, CASE["error"], given, mistakes)
    require(loss.requires_grad, "the loss has no gradient for the predictor")


@check
def test_intrinsic_reward():
    agent, rollout = agent_and_rollout()
    agent.curiosity = lambda state, action, next_state: (next_state.square().sum(1), None)
    reward = agent.intrinsic_reward(rollout)
    given = pick(STREAMS, "reached", "terminated", "bonus_gamma") | {"error": "s'^2"}
    expect("the normalizer's mean", agent.normalizer.mean, [STREAMS["reached"].mean()], given)
    mistakes = {"the discounted sum is reset with each episode": STREAMS["scaled_by_episode"]}
    expect("the shape of the intrinsic reward", np.shape(reward), [4, 1], given)
    expect("the intrinsic reward", reward[:, 0], STREAMS["scaled"], given, mistakes)


@check
def test_two_advantages():
    agent, rollout = agent_and_rollout()
    inputs = [STREAMS[name][:, None].astype("f") for name in ("bonus", "value", "next_value")]
    found = agent.two_advantages(rollout, *inputs)
    given = pick(STREAMS, "reward", "bonus", "terminated", "value", "next_value")
    given |= pick(STREAMS, "gamma", "bonus_gamma", "lam")
    expect("the shape of the advantages", np.shape(found), [4, 1, 2], given)
    mistakes = {"the extrinsic return runs on past the end of the task": STREAMS["endless"]}
    expect("the extrinsic advantage", found[:, 0, 0], STREAMS["extrinsic"], given, mistakes)
    mistakes = {
        "the intrinsic return stops at the episode's end": STREAMS["episodic"],
        "after an end, bootstrap from the new episode's state": STREAMS["last_observation"],
        "the discount factor is gamma, not bonus_gamma": STREAMS["wrong_gamma"],
    }
    expect("the intrinsic advantage", found[:, 0, 1], STREAMS["intrinsic"], given, mistakes)


def updated(**settings):
    """An agent with random weights, a random batch, and the record of an update on it."""
    torch.manual_seed(0)
    config = Config(device="cpu", hidden=(4,), latent=2, entropy_weight=0.5, **settings)
    agent = Agent(Box(-1, 1, (3,)), Discrete(3), config, np.random.default_rng(0))
    for weight in agent.network.parameters():
        weight.detach().normal_(std=0.5)
    batch = Samples(
        observation=torch.randn(6, 3),
        action=torch.tensor([0, 2, 1, 1, 0, 2]),
        normalized_observation=torch.randn(6, 3),
        normalized_next_observation=torch.randn(6, 3),
        log_prob=torch.full((6,), -1.1),
        advantage=3 * torch.randn(6),
        returns=torch.randn(6, 2),
    )
    return agent, batch, record_update(agent, lambda: agent.learn(batch))


def curiosity_outputs(agent, batch):
    error, loss = agent.curiosity(
        batch.normalized_observation, batch.action, batch.normalized_next_observation
    )
    return error.mean(), loss.mean()


@check
def test_update():
    agent, batch, update = updated(bonus="rnd", max_norm=0.0)
    policy = torch.distributions.Categorical(logits=agent.network.actor(batch.observation))
    log_prob = policy.log_prob(batch.action)
    advantage = standardise(batch.advantage)
    policy_loss = clipped_loss(log_prob, batch.log_prob, advantage, agent.config.clip)
    entropy_bonus = agent.config.entropy_weight * policy.entropy().mean()
    mistakes = {
        "the entropy is penalised: subtract the entropy bonus": policy_loss + entropy_bonus,
        "the entropy bonus is left out": policy_loss,
        "the surrogate objective is minimised": -policy_loss - entropy_bonus,
    }
    actor = agent.network.actor.parameters()
    expect_descent("the actor", update, actor, policy_loss - entropy_bonus, mistakes)
    value_loss = (agent.network.critic(batch.observation) - batch.returns).square().mean()
    expect_descent("the critic", update, agent.network.critic.parameters(), value_loss)
    _, loss = curiosity_outputs(agent, batch)
    expect_descent("the predictor", update, agent.curiosity.predictor.parameters(), loss)
    frozen = not any(weight in update.gradients for weight in agent.curiosity.target.parameters())
    require(frozen, "the random target network is trained")

    agent, batch, update = updated(bonus="rnd", max_norm=0.01)
    gradients = [update.gradient(weight).flatten() for weight in agent.network.parameters()]
    expect(
        "the norm after gradient clipping", torch.cat(gradients).norm(), 0.01, {"max_norm": 0.01}
    )


@check
def test_icm():
    module = IntrinsicCuriosityModule(features=3, hidden=(), latent=2, actions=2)
    module.encoder = table(CASE["target"])
    module.inverse_model = table(CASE["inverse_model"])
    module.forward_model = table(CASE["forward_model"])
    error, loss = module(*STEPS)
    given = WALK | {"encoder": CASE["target"]}
    given |= pick(CASE, "inverse_model", "forward_model", "action")
    mistakes = {"the factor of 1/2 is missing": 2 * CASE["forward_loss"]}
    expect("the prediction error", error, CASE["forward_loss"], given, mistakes)
    mistakes = {"the weights of the two losses are swapped": CASE["swapped"]}
    expect("the loss", loss, CASE["loss"], given, mistakes)

    encoder = module.encoder.weight
    error.sum().backward(retain_graph=True)
    require(encoder.grad is None, "the forward loss trains the encoder: detach phi and phi'")
    loss.sum().backward()
    require(encoder.grad is not None, "the inverse model does not train the encoder")


@check
def test_icm_update():
    agent, batch, update = updated(bonus="icm")
    error, loss = curiosity_outputs(agent, batch)
    mistakes = {"only the forward loss is minimised": error}
    expect_descent("the curiosity module", update, agent.curiosity.parameters(), loss, mistakes)
