"""The checks, in the README's order. Run them with `rlcourse check .` or `pytest`.

They need neither the simulator nor MPI.
"""

from unittest import mock

import numpy as np
import torch
from gymnasium.spaces import Box
from torch import nn

from rlcourse import ranks
from rlcourse.checks import check, close, expect, load, pick, require
from rlcourse.checks.fakes import LINE_SPACES, line_goals, table, tensors, walk
from rlcourse.checks.updates import expect_descent, expect_gradient, record_update
from rlcourse.fast import Adam
from rlcourse.parts.transitions import Batch

import network
from agent import Agent
from config import Config
from memory import HindsightReplayBuffer
from normalizer import Normalizer


def filled_buffer(strategy, k=4, skip_solved=False):
    """Eight slots, after the episodes 0 -> 5 and 20 -> 25: the steps from 0 and 1 are gone."""
    rng = np.random.default_rng(0)
    memory = HindsightReplayBuffer(8, *LINE_SPACES, line_goals(), strategy, k, skip_solved, rng)
    memory.add_episode(walk(0, 5))
    memory.add_episode(walk(20, 5))
    return memory


@check
def test_sample_goals():
    def drawn(memory):
        slots, goal = memory.sample_goals(6000)
        expect("the shape of the goals", np.shape(goal), [6000, 1], {"count": 6000})
        return memory.ring.rows["observation"][slots, 0], goal[:, 0]

    given = {"episodes": "0 -> 5 and 20 -> 25, with the goal -9", "capacity": 8, "k": 4}
    state, goal = drawn(filled_buffer("final"))
    shares = [(state == x).mean() for x in (2, 3, 4, 20, 21, 22, 23, 24)]
    expect("each stored step's share", shares, [1 / 8] * 8, given, tolerance=0.025)
    mistakes = {
        "the real goal gets the share that hindsight should": 0.2,
        "the real goal is never replayed": 1,
        "the share of hindsight goals is 1 - 1 / k, not k / (k + 1)": 0.75,
    }
    expect(
        "the share of hindsight goals", (goal != -9).mean(), 0.8, given, mistakes, tolerance=0.024
    )
    mistakes = {"the goal is the last step's state, not its next state": [4, 24]}
    expect("the final goals", np.unique(goal[goal != -9]), [5, 25], given, mistakes)

    for strategy, right in ("future", [4, 5]), ("episode", [3, 4, 5]):
        state, goal = drawn(filled_buffer(strategy))
        mistakes = {
            "a step's own next state is never picked": [5],
            "a goal is read from a slot that a newer episode has overwritten": [3, 4, 5, 24, 25],
        }
        goals = np.unique(goal[(state == 3) & (goal != -9)])
        expect(f"the {strategy} goals of the step 3 -> 4", goals, right, given, mistakes)

    young = HindsightReplayBuffer(
        8, *LINE_SPACES, line_goals(), "future", 4, False, np.random.default_rng(0)
    )
    young.add_episode(walk(20, 3))
    require(young.sample_goals(200)[0].max() == 2, "empty slots are sampled")
    young.add_episode(walk(30, 2, goal=-5))
    young.k = 0
    slots, goal = young.sample_goals(200)
    require((goal < 0).all(), "there are hindsight goals even with k = 0")
    require(close(goal[:, 0], np.where(slots < 3, -9, -5)), "a step gets another step's real goal")


@check
def test_relabelled_batch():
    rows = filled_buffer("future").sample(300)
    _, achieved, goal = rows["next_observation"].T
    require(close(rows["observation"][:, 2], goal), "the two observations have different goals")
    require(close(rows["reward"], (achieved == goal) - 1.0), "the reward is not recomputed")
    require(close(rows["terminated"], achieved == goal), "termination is not recomputed")
    _, achieved, goal = filled_buffer("episode", skip_solved=True).sample(300)["observation"].T
    require((achieved != goal).all(), "steps that began at their goal are not skipped")


@check
def test_normalizer():
    case, normalizer = load(__file__, "scaling"), Normalizer(4)
    normalizer.recompute_stats()
    require(close(normalizer.std, np.ones(4)), "the statistics change before any row is counted")
    for row in case["rows"]:
        normalizer.update(row[None])
        normalizer.recompute_stats()
    given = pick(case, "rows")
    mistakes = {
        "one mean is shared by all the features": np.full(4, case["rows"].mean()),
        "earlier rows are forgotten": case["rows"][-1],
        "the local sums are not emptied, so they are counted again": np.average(
            case["rows"], 0, [3, 2, 1]
        ),
    }
    expect("the mean", normalizer.mean, case["mean"], given, mistakes)
    mistakes = {
        "the variance is used, not its square root": np.maximum(case["std"] ** 2, 0.01),
        "a constant feature is divided by 0": case["std"] * [1, 1, 1, 0],
        "MIN_STD is applied to the variance, not to its square root": case["std"] * [1, 1, 1, 10],
    }
    expect("the standard deviation", normalizer.std, case["std"], given, mistakes)

    scaled = normalizer.normalize(case["inputs"][None].astype(np.float32))
    mistakes = {"the result is not clipped": case["unclipped"][None]}
    given = pick(case, "inputs", "mean", "std")
    expect("the normalised row", scaled, case["scaled"][None], given, mistakes, tolerance=1e-3)
    require(scaled.dtype == np.float32, "the normalised rows are not float32, as the networks need")
    normalizer.recompute_stats()
    require(close(normalizer.mean, case["mean"]), "normalising a row moves the statistics")

    steady = Normalizer(50)
    steady.update(np.tile(np.linspace(0.02, 1, 50), (70, 1)))
    steady.recompute_stats()
    rounding = "rounding makes a constant's variance negative: apply the floor before the root"
    require(np.isfinite(steady.std).all(), rounding)


@check
def test_statistics_over_ranks():
    case, mine, other = load(__file__, "scaling"), Normalizer(4), Normalizer(4)
    mine.update(case["rows"])
    other.update(case["others"])
    with mock.patch.object(ranks, "gather", lambda sums: [sums, other.local_sums]):
        mine.recompute_stats()
    mistakes = {
        "the other ranks' rows are left out": case["mean"],
        "the ranks' means are averaged, whatever their counts": case["mean_of_means"],
    }
    expect("the mean", mine.mean, case["pooled_mean"], pick(case, "rows", "others"), mistakes)
    expect("the standard deviation", mine.std, case["pooled_std"], pick(case, "rows", "others"))


def make_agent(actions=1, **settings):
    config = Config(device="cpu", hidden=(), **settings)
    return Agent(line_goals(), Box(-1, 1, (actions,)), config, np.random.default_rng(0))


@check
def test_exploration():
    def actions(preactivation, **settings):
        agent = make_agent(2, **settings)
        agent.inputs = lambda observation: observation / 2
        agent.actor, agent.target_actor = (
            table(np.full((1, 2), preactivation)),
            table(np.zeros((1, 2))),
        )
        return np.vstack([agent.explore(np.full((50, 1), 2, np.float32)) for _ in range(200)])

    quiet = actions(0.5, epsilon=0.0, noise=0.0)[0]
    mistakes = {
        "tanh is left out": [0.5, 0.5],
        "the target actor explores": [0, 0],
        "the actor is given raw observations, not self.inputs(...)": np.tanh([1, 1]),
    }
    expect("the action", quiet, np.tanh([0.5, 0.5]), {"u": [0.5, 0.5], "noise": 0}, mistakes)

    noisy = actions(0.5, epsilon=0.0, noise=0.1)
    mistakes = {"the noise is added before tanh": 0.079, "there is no noise": 0}
    expect("the noise's std", noisy.std(), 0.1, {"noise": 0.1}, mistakes, tolerance=0.005)
    require(abs(np.corrcoef(noisy.T)[0, 1]) < 0.1, "one noise value is shared by all coordinates")
    require(actions(3.0, epsilon=0.0, noise=0.5).max() <= 1, "noisy actions are not clipped")

    mixed = actions(0.0, epsilon=0.3, noise=0.0)
    random = mixed[(mixed != 0).any(1)]
    mistakes = {
        "epsilon is the chance of the actor's action": 0.7,
        "each coordinate is randomised separately": 0.51,
    }
    share = len(random) / len(mixed)
    expect("the share of random actions", share, 0.3, {"epsilon": 0.3}, mistakes, tolerance=0.1)
    require(random.min() < -0.9 and random.max() > 0.9, "random actions do not cover -1 to 1")


def agent_and_batch(case):
    agent = make_agent(gamma=float(case["gamma"]), action_penalty=float(case["penalty"]))
    for prefix in ("", "target_"):
        critic = network.Critic(1, 1, (), False)
        critic.head = table(case[prefix + "critic"][:, None])
        setattr(agent, prefix + "critic", critic)
        setattr(agent, prefix + "actor", table(case[prefix + "actor"].reshape(1, 1)))
    agent.optimizer = Adam(agent.parameters())
    x, action, reward, next_x, ends = tensors(case, "x", "action", "reward", "next_x", "terminated")
    return agent, Batch(x[:, None], action[:, None], reward, next_x[:, None], ends, torch.ones(4))


NETWORKS = {"networks": "an actor is u = w x, and a critic is Q = p x + q a"}


@check
def test_critic_loss():
    case = load(__file__, "ddpg")
    agent, batch = agent_and_batch(case)
    loss = agent.critic_loss(batch)
    mistakes = {
        "the online actor chooses the next action, not the target actor": case["online_actor"],
        "the online critic values the next state, not the target critic": case["online_critic"],
        "tanh is left out of the next action": case["no_tanh"],
        "the target is not clipped to the possible returns": case["unclipped"],
        "the target bootstraps past the goal": case["past_the_end"],
        "a (batch, 1) column met a (batch,) row and was broadcast": case["broadcast"],
    }
    given = NETWORKS | pick(case, "critic", "target_actor", "target_critic", "gamma")
    given |= pick(case, "x", "action", "reward", "next_x", "terminated")
    expect("the critic's loss", loss, case["critic_loss"], given, mistakes)
    require(loss.requires_grad, "no gradient reaches the critic")
    loss.backward()
    targets = [*agent.target_actor.parameters(), *agent.target_critic.parameters()]
    require(all(weight.grad is None for weight in targets), "a gradient flows through the target")


@check
def test_actor_loss():
    case = load(__file__, "ddpg")
    agent, batch = agent_and_batch(case)
    loss = agent.actor_loss(batch)
    mistakes = {
        "the actor descends Q: the minus sign is missing": case["downhill"],
        "the action penalty is left out": case["no_penalty"],
        "the penalty is on the action, not its pre-activation": case["penalty_after_tanh"],
        "the target critic values the actor's action": case["valued_by_target"],
    }
    given = NETWORKS | pick(case, "actor", "critic", "penalty", "x")
    expect("the actor's loss", loss, case["actor_loss"], given, mistakes)
    (gradient,) = torch.autograd.grad(loss, agent.actor.weight)
    mistakes = {"the gradient does not pass through the critic": case["penalty_gradient"]}
    expect("the actor's gradient", gradient[0, 0], case["actor_gradient"], given, mistakes)


@check
def test_update():
    case = load(__file__, "ddpg")
    agent, batch = agent_and_batch(case)
    rows = {field: column.numpy() for field, column in batch._asdict().items()}
    rows["observation"] = 2 * rows["observation"]
    rows["next_observation"] = 2 * rows["next_observation"]
    agent.inputs = lambda observation: observation / 2  # stands in for the normalizer

    update = record_update(agent, lambda: agent.learn(rows))
    given = NETWORKS | pick(case, "actor", "critic", "penalty", "x")
    expect("the two losses", update.result, [case["critic_loss"], case["actor_loss"]], given)
    critic_loss = agent.critic_loss(batch)
    mistakes = {"the actor's loss trains the critic too": critic_loss + agent.actor_loss(batch)}
    expect_descent("the critic", update, agent.critic.parameters(), critic_loss, mistakes)
    gradient = update.gradient(agent.actor.weight)[0, 0]
    expect_gradient("the actor's gradient", gradient, case["actor_gradient"], given)

    def average_with_zeros(parameters):
        for weight in parameters:
            weight.grad /= 2

    with mock.patch.object(ranks, "average_gradients", average_with_zeros):
        shared = record_update(agent, lambda: agent.learn(rows))
    averaged = [close(shared.gradient(w), update.gradient(w) / 2) for w in agent.parameters()]
    require(all(averaged), "the gradients are not averaged over the ranks before the step")


@check
def test_update_targets():
    agent = make_agent(tau=0.1)
    names = ("actor", "critic", "target_actor", "target_critic")
    for name, weight in zip(names, (10.0, 20.0, 0.0, 10.0), strict=True):
        setattr(agent, name, nn.Sequential(table(np.array([[weight]]))))
    agent.update_targets()
    mistakes = {
        "tau is the share of the old weights, not of the new": [10, 20, 9, 19],
        "the target critic does not move": [10, 20, 1, 10],
        "the target actor does not move": [10, 20, 0, 11],
        "the online networks move, not the targets": [9, 19, 0, 10],
        "the results are not written into the targets": [10, 20, 0, 10],
    }
    weights = [getattr(agent, name)[0].weight.item() for name in names]
    given = {"before": [10, 20, 0, 10], "tau": 0.1}
    expect(f"[{', '.join(names)}]", weights, [10, 20, 1, 11], given, mistakes)
