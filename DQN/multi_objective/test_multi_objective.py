"""The checks, in the README's order. Run them with `rlcourse check .` or `pytest`."""

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete
from torch import nn

from rlcourse.checks import check, expect, load, pick, require
from rlcourse.checks.fakes import table, tensors
from rlcourse.checks.updates import expect_gradient, record_update
from rlcourse.fast import Adam
from rlcourse.parts.transitions import Batch, Transition

from agent import Agent, greedy_actions
from config import Config
from memory import VectorReplayBuffer

CASE = load(__file__, "conditioned")
GIVEN = pick(CASE, "weights", "online", "target", "reward", "terminated", "gamma")


def vector_table(values):
    """A network from a one-hot state and two weights to values[state]."""
    rows = np.vstack([values.reshape(3, 4), np.zeros((2, 4))])
    return nn.Sequential(table(rows), nn.Unflatten(1, (2, 2)))


def agent_and_batch():
    config = Config(device="cpu", gamma=float(CASE["gamma"]), gap=float(CASE["gap"]))
    agent = Agent(Box(0, 1, (5,)), Discrete(2), 2, config, np.random.default_rng(0))
    agent.online, agent.target = vector_table(CASE["online"]), vector_table(CASE["target"])
    agent.optimizer = Adam(agent.online.parameters())
    weights, action, reward, terminated = tensors(CASE, "weights", "action", "reward", "terminated")
    seen = torch.cat([torch.eye(3), weights], 1)
    return agent, Batch(seen, action.long(), reward, seen.clone(), terminated, torch.ones(3))


@check
def test_greedy_actions():
    mistakes = {"the weights are ignored": CASE["unweighted"]}
    for inputs in (CASE["online"], CASE["weights"]), tensors(CASE, "online", "weights"):
        given = pick(CASE, "online", "weights")
        expect("the action", greedy_actions(*inputs), CASE["best"], given, mistakes)


@check
def test_sample_twice():
    memory = VectorReplayBuffer(10, Box(0, 9, (3,)), 2, np.random.default_rng(0))
    for i in range(4):
        seen = np.array([i, i, -i], np.float32)
        memory.add(Transition(seen, 0, [i, 0], seen + np.array([1, 0, 0]), False, False))
    stored = memory.rows.copy()
    batch = memory.sample_twice(200, np.array([[7, -7], [8, -8]], np.float32))
    expect("the shape of the observations", batch.observation.shape, [400, 3], {"batch_size": 200})
    states = batch.observation[:200, 0].numpy()
    now, past = batch.observation[:200, 1].numpy(), batch.observation[200:, 1].numpy()
    require((memory.rows == stored).all(), "the replay buffer's own rows were changed")
    require(set(states) == {0, 1, 2, 3}, "not every filled slot is drawn", states=states)
    require(batch.reward[:200].equal(batch.reward[200:]), "the halves are other transitions")
    require(set(now) == {7, 8}, "the first half must have the current weights", weights=now)
    require(set(past) == {0, 1, 2, 3}, "the second half must have stored weights", weights=past)
    require((past != states).any(), "each transition keeps its own weights: draw other slots'")
    same = batch.observation[:, 1:].equal(batch.next_observation[:, 1:])
    require(same, "the next observation keeps its old weights")


@check
def test_target():
    agent, batch = agent_and_batch()
    mistakes = {
        "each objective takes its own best action, which no policy can": CASE["each_its_own"],
        "the target network is used even where its utility is the higher": CASE["trusting"],
        "the target network chooses the action": CASE["target_chooses"],
        "the target bootstraps past the end of the task": CASE["past_the_end"],
    }
    target = agent.td_target(batch)
    expect("the TD target", target, CASE["y"], GIVEN, mistakes)
    require(not target.requires_grad, "a gradient flows through the target")


@check
def test_action_gap():
    agent, batch = agent_and_batch()
    action_gap, given = agent.action_gap(batch), pick(CASE, "weights", "target", "action")
    mistakes = {"the sign is reversed, which narrows the gaps": -CASE["action_gap"]}
    expect("the action gap", action_gap, CASE["action_gap"], given, mistakes)
    require(not action_gap.requires_grad, "a gradient flows through the action gap")


@check
def test_update():
    agent, batch = agent_and_batch()
    mistakes = {
        "the action gap is not subtracted": CASE["no_gap"],
        "the errors are squared": CASE["squared"],
        "objectives are summed": 2 * CASE["loss"],
    }
    update = record_update(agent, lambda: agent.learn(batch))
    given = GIVEN | pick(CASE, "action", "gap")
    expect("the loss", update.result, CASE["loss"], given, mistakes)
    gradient = update.gradient(agent.online[0].weight).T[:3]  # the rows of the three states
    expect_gradient("the gradient", gradient, CASE["gradient"], given)
