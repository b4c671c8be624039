"""The checks, in the README's order. Run them with `rlcourse check .` or `pytest`."""

import gymnasium as gym
import numpy as np
import torch
from gymnasium.spaces import Box, Discrete

from rlcourse.checks import check, expect, load, pick, require
from rlcourse.checks.fakes import give_tables
from rlcourse.checks.updates import expect_gradient, record_update
from rlcourse.parts.n_step import NStepWindow
from rlcourse.parts.transitions import Transition

import sum_tree
from agent import Agent
from config import Config
from frames import FrameStore
from memory import PrioritizedReplayBuffer
from wrappers import FIRE, ClipReward, Lives, RepeatAndMax, Stack


class Script(gym.Env):
    """Plays back frames, rewards and lives, and notes the actions. It ends with its last frame."""

    observation_space, action_space = Box(0, 255, (1,), np.uint8), Discrete(4)

    def __init__(self, frames, rewards=(0,) * 9, lives=(3,) * 9):
        self.frames, self.rewards, self.lives = np.array(frames, np.uint8), rewards, lives

    def get_action_meanings(self):
        return ["NOOP", "FIRE"]

    def reset(self, **options):
        self.actions = []
        return np.array([99], np.uint8), {"lives": 3}

    def step(self, action):
        t = len(self.actions)
        require(t < len(self.frames), "the game is stepped after it has ended")
        self.actions.append(action)
        return (
            self.frames[t],
            self.rewards[t],
            t + 1 == len(self.frames),
            False,
            {"lives": self.lives[t]},
        )


@check
def test_repeat_and_max():
    case = load(__file__, "flicker")
    env = RepeatAndMax(Script(case["frames"], case["rewards"]))
    given = pick(case, "frames", "rewards")
    env.reset()
    frame, reward, *_ = env.step(2)
    expect("the emulator's actions", env.env.actions, [2] * 4, {"action": 2})
    mistakes = {
        "only the last frame is kept, so sprites flicker": case["frames"][3],
        "the maximum is over all four frames, not the last two": case["max_of_all"],
    }
    expect("the frame", frame, case["frame"], given, mistakes)
    mistakes = {"only the last frame's reward is kept": case["rewards"][3]}
    expect("the reward", reward, case["reward"], given, mistakes)
    env = RepeatAndMax(Script(case["frames"][:2], case["rewards"]))
    env.reset()
    expect("the frame of a game that ends early", env.step(2)[0], case["early_frame"], given)


@check
def test_lives():
    env = Lives(Script([[0]] * 6, rewards=[0, 0, 1, 2, 0, 0], lives=[3, 3, 2, 2, 2, 1]))
    env.reset()
    steps = [env.step(3) for _ in range(4)]
    given = {"lives": [3, 3, 2, 2, 2, 1], "game": "it ends with the last of those"}
    mistakes = {"self.lives is not kept up to date": [0, 1, 1, 1]}
    expect("life_lost", [step[4]["life_lost"] for step in steps], [0, 1, 0, 1], given, mistakes)
    mistakes = {"a lost life ends the game, so its later levels are never seen": [0, 1, 0, 1]}
    expect("terminated", [step[2] for step in steps], [0, 0, 0, 1], given, mistakes)
    expect("the emulator's actions", env.env.actions, [FIRE, 3, 3, FIRE, 3, 3], given)
    expect("the reward around a lost life", steps[1][1], 3, {"rewards": [1, 2]})


@check
def test_clip_and_stack():
    clip, rewards = ClipReward(Script([[0]])), [-30, -0.5, 0, 1, 200]
    clipped = [clip.reward(reward) for reward in rewards]
    expect("the rewards", clipped, [-1, -0.5, 0, 1, 1], {"rewards": rewards})
    env, given = Stack(Script([[1], [2]]), 3), {"frames": "99 at each reset, then 1, then 2"}
    stacks = [env.reset()[0], env.step(0)[0], env.step(0)[0], env.reset()[0]]
    mistakes = {
        "frames of the last game are left in the new one": [
            [99] * 3,
            [99, 99, 1],
            [99, 1, 2],
            [1, 2, 99],
        ],
        "the newest frame comes first": [[99] * 3, [1, 99, 99], [2, 1, 99], [99] * 3],
    }
    expected = [[99] * 3, [99, 99, 1], [99, 1, 2], [99] * 3]
    expect("the stacks", [np.ravel(stack) for stack in stacks], expected, given, mistakes)


@check
def test_frames():
    frames, newest, slots = FrameStore(6, (3, 1)), [None, None], []
    for number in range(7):  # two games take turns: 0, 2, 4, 6 and 1, 3, 5
        newest[number % 2] = frames.add(np.array([10 + number]), newest[number % 2])
        slots.append(newest[number % 2])
    given = {"capacity": 6, "frames": "10, 12, 14, 16 of one game, and 11, 13, 15 of another"}
    expect("the slots", slots, [0, 1, 2, 3, 4, 5, 0], given)
    mistakes = {
        "neighbouring slots are stacked, which mixes games": [
            [14, 15, 16],
            [11, 12, 13],
            [15, 16, 11],
        ],
        "the newest frame comes first": [[16, 14, 12], [13, 11, 11], [11] * 3],
    }
    stacks = frames.stacks(np.array([0, 3, 1]))
    expected = [[12, 14, 16], [11, 11, 13], [11] * 3]
    expect("the stacks at slots 0, 3 and 1", stacks[..., 0], expected, given, mistakes)


@check
def test_overwriting():
    space, rng = Box(0, 255, (3, 1), np.uint8), np.random.default_rng(0)
    memory = PrioritizedReplayBuffer(20, space, [NStepWindow(1, 0.9)], 1.0, rng)
    for t in range(50):
        before, after = (np.arange(t + k, t + k + 3).clip(2)[:, None] for k in (0, 1))
        memory.add(0, Transition(before, 0, 0.0, after, False, False))
        slots = sum_tree.masses(memory.tree, np.arange(20)).nonzero()[0]
        require(len(slots) >= min(t + 1, 10), "complete transitions lose their mass", steps=t + 1)
        for stack in memory.frames.stacks(slots)[..., 0].astype(int):
            mistake = "a transition can be sampled after its older frames were overwritten"
            require((np.diff(stack) >= 0).all(), mistake, stack=stack)


def agent_and_batch(case, **settings):
    config = Config(device="cpu", gamma=float(case["gamma"]), hidden=(1,), **settings)
    agent = Agent(Box(0, 255, (1, 4, 4), np.uint8), Discrete(3), config, np.random.default_rng(0))
    return agent, give_tables(agent, case)


@check
def test_n_step_target():
    case = load(__file__, "n_step_target")
    agent, batch = agent_and_batch(case)
    target = agent.td_target(batch)
    mistakes = {
        "an n-step transition is discounted by gamma, not gamma^steps": case["one_discount"],
        "the target bootstraps past a lost life": case["past_the_end"],
        "the target network both chooses and values, as in plain DQN": case["target_only"],
    }
    given = pick(case, "gamma", "reward", "terminated", "steps", "next_online", "next_target")
    expect("the TD target", target, case["y"], given, mistakes)
    require(not target.requires_grad, "a gradient flows through the target")


@check
def test_weighted_update():
    case = load(__file__, "weighted_update")
    agent, batch = agent_and_batch(case, error_clip=float(case["clip"]))
    weights = torch.tensor(case["weights"], dtype=torch.float32)
    update = record_update(agent, lambda: agent.learn(batch, weights))
    loss, errors = update.result
    given = pick(case, "online", "action", "y", "clip", "weights")
    mistakes = {"the importance-sampling weights are not applied": case["unweighted"]}
    expect("the loss", loss, case["loss"], given, mistakes)
    expect_gradient("the gradient", update.gradient(agent.online.weight).T, case["gradient"], given)
    mistakes = {"the TD errors keep their sign": case["signed_errors"]}
    expect("the batch of |TD errors|", errors, case["errors"], given, mistakes)
