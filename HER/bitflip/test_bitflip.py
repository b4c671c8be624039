"""The checks, in the README's order. Run them with `rlcourse check .` or `pytest`."""

from pathlib import Path

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete

from rlcourse.checks import check, close, expect, load, pick, require
from rlcourse.checks.fakes import LINE_SPACES, give_tables, line_goals, walk
from rlcourse.checks.updates import expect_gradient, record_update
from rlcourse.envs import PARTS, Goals
from rlcourse.parts.replay_buffer import ReplayBuffer
from rlcourse.parts.transitions import Transition

from agent import Agent
from bit_flip import BitFlip
from config import Config
from hindsight import goal_steps, relabel
from memory import HindsightReplayBuffer


@check
def test_reward():
    case = load(__file__, "bit_reward")
    env, given = BitFlip(3), pick(case, "achieved", "desired")
    achieved, desired = case["achieved"].astype(np.int8), case["desired"].astype(np.int8)
    mistakes = {
        "the reward counts the wrong bits, which shapes it": case["shaped"],
        "the rewards are 0 and 1, not -1 and 0": case["zero_one"],
        "one right bit is enough": case["any_bit"],
    }
    singly = [env.compute_reward(*pair, {}) for pair in zip(achieved, desired, strict=True)]
    expect("each pair's reward", singly, case["reward"], given, mistakes)
    mistakes = {"the whole batch is compared at once, not row by row": -1}
    expect(
        "a batch's reward",
        env.compute_reward(achieved, desired, {}),
        case["reward"],
        given,
        mistakes,
    )


@check
def test_strategies():
    case, rng = load(__file__, "strategies"), np.random.default_rng(0)
    past_the_end = "the goal can come from the next episode: `end` is one past the last step"
    mistakes = {
        "final": {past_the_end: "final_past_end"},
        "future": {
            past_the_end: "future_past_end",
            "a step's own next state is never picked": "future_without_own",
            "the goal can come from before the step": "episode",
        },
        "episode": {past_the_end: "episode_past_end", "earlier steps are left out": "future"},
        "random": {
            "steps that are no longer stored are picked": "from_zero",
            "only this episode is used": "episode",
        },
    }
    for strategy, named in mistakes.items():
        chosen = goal_steps(strategy, np.full(6000, 5), 4, 8, range(2, 9), rng)
        given = {"strategy": strategy, "step": 5, "start": 4, "end": 8, "stored": "2 to 8"}
        require(np.shape(chosen) == (6000,), "return one goal for each step", strategy=strategy)
        shares = np.bincount(chosen, minlength=10) / 6000
        named = {name: case[field] for name, field in named.items()}
        expect("each step's share", shares, case[strategy], given, named, tolerance=0.035)

    steps, starts, ends = np.array([7, 12]), np.array([4, 8]), np.array([8, 13])
    chosen = goal_steps("future", steps, starts, ends, range(13), rng)
    given = {"strategy": "future", "step": steps, "start": starts, "end": ends}
    expect("the goal for the last step of two episodes", chosen, steps, given)


@check
def test_relabel():
    case = load(__file__, "relabelled")
    steps = [*walk(0, 3, goal=3), walk(7, 1)[0]._replace(terminated=True)]
    rows = np.array(steps, ReplayBuffer(1, *LINE_SPACES, None).rows.dtype)
    before = rows.copy()
    new = relabel(rows, case["goals"][:, None].astype(np.float32), line_goals())
    require((rows == before).all(), "the real transitions are changed: relabel a copy")

    given = pick(case, "states", "goals", "old_terminated")
    given["task"] = "each step goes from x to x + 1; the third met its old goal, the fourth crashed"
    for field, offset in ("observation", 0), ("next_observation", 1):
        x = case["states"] + offset
        mistakes = {f"{field} keeps the old goal": before[field]}
        expect(field, new[field], np.transpose([x, x, case["goals"]]), given, mistakes)
    mistakes = {
        "the reward is not recomputed": case["old_reward"],
        "the goal is compared with the state before the step": case["reward_before_step"],
    }
    expect("reward", new["reward"], case["reward"], given, mistakes)
    mistakes = {
        "termination is not recomputed": case["old_terminated"],
        "an ending that had nothing to do with the goal is forgotten": case["crash_forgotten"],
        "reaching the old goal still ends the episode": case["success_kept"],
    }
    expect("terminated", new["terminated"], case["terminated"], given, mistakes)


@check
def test_copies():
    def stored(strategy, k, capacity, *episodes):
        rng = np.random.default_rng(0)
        memory = HindsightReplayBuffer(capacity, *LINE_SPACES, line_goals(), strategy, k, rng)
        for episode in episodes:
            memory.add_episode(episode)
        return memory.ring.rows["observation"][: len(memory), ::2]  # state and goal

    given = {"episode": "states 0, 1, 2, 3 with the goal -9", "strategy": "final", "k": 2}
    right = [[state, goal] for state in range(3) for goal in (-9, 3, 3)]
    mistakes = {
        "the real transitions are not stored": [row for row in right if row[1] == 3],
        "the copies come after the episode, not after each step": sorted(right, key=lambda r: r[1]),
        "the goal is the last step's state, not its next state": np.minimum(right, 2),
    }
    expect("[state, goal] of each row", stored("final", 2, 20, walk(0, 3)), right, given, mistakes)
    require(
        close(stored("final", 0, 20, walk(0, 3)), right[::3]), "k = 0 does not store plain rows"
    )

    state, goal = stored("future", 40, 300, walk(50, 3), walk(0, 4))[3 * 41 :].T
    goals = set(goal[state == 1].tolist()) - {-9}
    require(len(goals) > 1, "all copies of a step share one goal", goals=list(goals))
    require(goals == {2, 3, 4}, "a goal comes from outside the step's future", goals=list(goals))
    goals = set(stored("random", 40, 300, walk(50, 3), walk(0, 4))[3 * 41 :, 1].tolist()) - {-9}
    right = goals == {1, 2, 3, 4, 51, 52, 53}
    require(right, "random goals do not come from all stored steps", goals=sorted(goals))
    wrapped = stored("final", 1, 4, walk(50, 3), walk(0, 2))
    require(
        set(wrapped[:, 1].tolist()) == {-9, 2}, "goals go astray once the ring wraps", rows=wrapped
    )


def original_course_samples():
    """The recipe of Phil Tabor's course, with its random draws made here."""
    draws, env = np.random.RandomState(123), BitFlip(16, max_steps=50)
    spaces, goals = (Box(0, 1, (48,)), Discrete(16)), Goals(env, "bit flip")
    memory = HindsightReplayBuffer(1000, *spaces, goals, "final", 1, np.random.default_rng(0))
    for _ in range(40):
        start = {name: [draws.randint(2) for _ in range(16)] for name in ("state", "goal")}
        seen, episode, over = env.reset(options=start)[0], [], False
        while not over:
            action = draws.randint(0, 16)
            following, reward, terminated, truncated, _ = env.step(action)
            here, there = (
                np.concatenate([one[part] for part in PARTS]) for one in (seen, following)
            )
            episode.append(Transition(here, action, reward, there, terminated, truncated))
            seen, over = following, terminated or truncated
        memory.add_episode(episode)
    rows = memory.ring.rows[draws.choice(1000, 2, replace=False)]
    return np.vstack([rows["observation"], rows["next_observation"]])[:, goals.state].astype(float)


@check
def test_original_course():
    expected = np.load(Path(__file__).parent / "reference/results.npy")
    given = {"recipe": "40 random episodes of 16 bits, `final`, k = 1; slots 796 and 612"}
    expect("two states and their next states", original_course_samples(), expected, given)


def agent_and_batch(case):
    config = Config(device="cpu", gamma=float(case["gamma"]))
    agent = Agent(line_goals(), Discrete(3), config, np.random.default_rng(0))
    batch = give_tables(agent, case)
    agent.columns = torch.arange(8)
    unused = torch.zeros(4, 1)  # a column that the network must not be given
    return agent, batch._replace(
        observation=torch.hstack([batch.observation, unused]),
        next_observation=torch.hstack([batch.next_observation, unused]),
    )


@check
def test_clipped_target():
    case = load(__file__, "clipped_target")
    agent, batch = agent_and_batch(case)
    target = agent.td_target(batch)
    mistakes = {
        "the target is not clipped to the possible returns": case["unclipped"],
        "the target bootstraps past the goal": case["past_the_end"],
        "the next value is not discounted": case["no_discount"],
        "the online network values the next state, not the target network": case["online_only"],
        "the target network both chooses and values, as in plain DQN": case["target_only"],
    }
    given = pick(case, "gamma", "reward", "terminated", "next_online", "next_target")
    expect("the TD target", target, case["y"], given, mistakes)
    require(not target.requires_grad, "a gradient flows through the target")


@check
def test_update():
    case = load(__file__, "clipped_target")
    agent, batch = agent_and_batch(case)
    update = record_update(agent, lambda: agent.learn(batch))
    given = pick(case, "online", "action", "y")
    expect("the loss", update.result, case["loss"], given)
    gradient = update.gradient(agent.online.weight).T[:4]  # the rows of the four observations
    expect_gradient("the gradient", gradient, case["gradient"], given)
