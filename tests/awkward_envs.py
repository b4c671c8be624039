"""Environments with the faults and the peculiarities of ones that people bring."""

import os
import random

import gymnasium as gym
import numpy as np
import torch
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete
from gymnasium.wrappers import NormalizeObservation, NormalizeReward, TransformObservation

ROUNDS = 6


class Quiz(gym.Env):
    """Each round shows one of four answers, and giving it earns 1. A subclass changes one thing."""

    observation_space, action_space = Box(0, 1, (4,)), Discrete(4)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.round = 0
        return self.ask(), self.info()

    def ask(self):
        self.answer = int(self.np_random.integers(4))
        return self.view()

    def view(self):
        return np.float32(np.arange(4) == self.answer)

    def info(self):
        return {}

    def mark(self, action):
        return float(action == self.answer)

    def step(self, action):
        reward = self.mark(action)
        self.round += 1
        return self.ask(), reward, self.round == ROUNDS, False, self.info()


class BoxedReward(Quiz):
    def mark(self, action):
        return np.array([super().mark(action)])


class RewardPair(Quiz):
    def mark(self, action):
        return np.array([super().mark(action), 1])


class ForgottenReward(Quiz):
    def mark(self, action):
        return None


class ShortView(Quiz):
    observation_space = Box(0, 1, (7,))


class MissingKey(Quiz):
    observation_space = Dict(cue=Quiz.observation_space, time=Discrete(9))

    def view(self):
        return {"cue": super().view()}


class OutOfRange(Quiz):
    observation_space = Discrete(3)

    def view(self):
        return self.answer


class FourValues(Quiz):
    def step(self, action):
        observation, reward, terminated, _, info = super().step(action)
        return observation, reward, terminated, info


class BareReset(Quiz):
    def reset(self, *, seed=None, options=None):
        return super().reset(seed=seed)[0]


class NoSeed(Quiz):
    def reset(self):
        return super().reset()


class NoSpace(Quiz):
    action_space = None


class DarkBytes(Quiz):
    observation_space = Box(0, 255, (16, 16), np.uint8)

    def view(self):
        return np.kron(super().view().reshape(2, 2), np.full((8, 8), 0.8))


class Tiles(Quiz):
    observation_space = Box(0, 1, (4, 4), np.uint8)

    def view(self):
        return np.uint8(np.tile(super().view(), (4, 1)))


class Layers(Quiz):
    observation_space = Box(0, 1, (5, 5, 4), bool)

    def view(self):
        return np.tile(super().view(), (5, 5, 1)) > 0


class Kelvin(Quiz):
    observation_space = Box(0, np.inf, (4,))

    def view(self):
        return 273 + 5 * super().view()


class AtLeast(Quiz):
    action_space = Box(20, np.inf, (1,))

    def mark(self, action):
        return -abs(float(action[0]) - 21.5)


class Split(Quiz):
    """The answer is two choices, which count from 1 and from -1. A third does not matter."""

    action_space = MultiDiscrete([2, 2, 3], start=[1, -1, 0])

    def mark(self, action):
        assert self.action_space.contains(action)
        return float(2 * (action[0] - 1) + action[1] + 1 == self.answer)


class Switchboard(Quiz):
    action_space = MultiDiscrete([4] * 8)

    def mark(self, action):
        return float(np.mean(action == self.answer))


class Forbidding(Quiz):
    """It shows nothing. The mask allows the answer and the action above it, and the lower is right.

    So an agent that obeys the mask can earn 3/4 a round, and one that ignores it is stopped.
    """

    def view(self):
        return np.zeros(4, np.float32)

    def legal(self):
        return np.isin(np.arange(4), [self.answer, min(self.answer + 1, 3)])

    def info(self):
        return {"action_mask": self.legal().astype(np.int8)}

    def mark(self, action):
        if not self.legal()[action]:
            raise ValueError("against the rules")
        return super().mark(action)


class ForbiddingByMethod(Forbidding):
    action_masks, info = Forbidding.legal, Quiz.info


class ForbiddingInParts(Forbidding):
    action_space = MultiDiscrete([2, 4])

    def info(self):
        return {"action_mask": (np.int8([0, 1]), self.legal().astype(np.int8))}

    def mark(self, action):
        assert action[0] == 1
        return super().mark(action[1])


class ForbiddingInView(Forbidding):
    observation_space = Dict(board=Quiz.observation_space, action_mask=Box(0, 1, (4,), np.int8))
    info = Quiz.info

    def view(self):
        return {"board": super().view(), "action_mask": self.legal().astype(np.int8)}


class ForbiddingByProperty(Forbidding):
    action_masks, info = property(Forbidding.legal), Quiz.info


class LateMask(Quiz):
    def info(self):
        return {"action_mask": np.ones(4)} if self.round else {}


class EarlyMask(Quiz):
    def info(self):
        return {} if self.round else {"action_mask": np.ones(4)}


class Tensors(Quiz):
    def view(self):
        return torch.from_numpy(super().view())


class Timestamps(Quiz):
    """What it gives would be rounded away in the types that it declares."""

    observation_space = Dict(time=Box(0, np.inf, (2,)), rest=Box(0, 1, (2,), int), flag=Discrete(2))

    def view(self):
        view = super().view().astype(float)
        return {"time": 2e9 + view[:2], "rest": view[2:] / 2, "flag": 0}


class LooseLayers(Quiz):
    observation_space = Box(0, 1e9, (4, 6, 6))

    def view(self):
        return np.tile(super().view()[:, None, None], (1, 6, 6))


class Typo(Quiz):
    def __init__(self):
        self.simulator = Typo.connect(prot=5000)

    def connect(port):
        pass


class Advising(Quiz):
    def info(self):
        return {"action_mask": np.arange(4) != (self.answer + 1) % 4}


class Stalemate(Quiz):
    def info(self):
        return {"action_mask": np.full(4, self.round < 2)}


class Exclusive(Quiz):
    open = False

    def __init__(self):
        if Exclusive.open:
            raise OSError("port 5000 is taken")
        Exclusive.open = True

    def close(self):
        Exclusive.open = False


class Entangled(Quiz):
    def ask(self):
        Entangled.answer = int(self.np_random.integers(4))
        return self.view()


class GlobalDice(Quiz):
    """Its instances share a generator, which is careless and harmless."""

    def reset(self, *, seed=None, options=None):
        random.seed(seed)
        return super().reset(seed=seed)

    def ask(self):
        self.answer = random.randrange(4)
        return self.view()


class Logged(Quiz):
    """Each instance is a file in $LEDGER, which it deletes when it is closed."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 4}  # noqa: RUF012

    def __init__(self, render_mode=None, fails=False):
        self.render_mode, self.fails = render_mode, fails
        self.file = os.path.join(os.environ["LEDGER"], os.urandom(8).hex())
        open(self.file, "x").close()

    def mark(self, action):
        return 1 / 0 if self.fails else super().mark(action)

    def render(self):
        return np.zeros((8, 8, 3), np.uint8)

    def close(self):
        os.remove(self.file)


class Walk(gym.Env):
    """The rules of a goal task. Beyond the ends of the line is a ditch, as `info` says."""

    place = Box(-9, 9, (1,))
    observation_space = Dict(observation=place, achieved_goal=place, desired_goal=place)
    action_space = Box(-1, 1, (1,))

    def view(self):
        here, goal = np.float32([self.here]), np.float32([self.goal])
        return {"observation": here, "achieved_goal": here, "desired_goal": goal}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.here, self.goal = self.np_random.uniform(-2, 2, 2)
        self.margin = 0.3  # compute_reward cannot be called before this
        return self.view(), {}

    def compute_reward(self, achieved, desired, info):
        return (np.abs(achieved - desired)[..., 0] < self.margin) - 1.0

    def compute_terminated(self, achieved, desired, info):
        raise NotImplementedError

    def step(self, action):
        self.here += action[0]
        info = {"name": "walk"} | (
            {"ditch": True, "depth": np.array([10, 20])} if abs(self.here) > 2 else {}
        )
        seen = self.view()
        reward = float(self.compute_reward(seen["achieved_goal"], seen["desired_goal"], info))
        return seen, reward, reward == 0, False, info


class Ditch(Walk):
    def compute_reward(self, achieved, desired, info):
        return (
            -info["depth"].sum()
            if info.get("ditch")
            else super().compute_reward(achieved, desired, info)
        )


class Lidar(Walk):
    observation_space = Dict(Walk.observation_space.spaces | {"lidar": Box(0, 9, (2,))})

    def view(self):
        return super().view() | {"lidar": np.float32([7, 8])}


class Hearsay(Walk):
    def compute_reward(self, achieved, desired, info):
        return float(info.get("is_success", False))


for kind in list(globals().values()):
    if isinstance(kind, type) and kind.__module__ == __name__:
        gym.register(f"{kind.__name__}-v0", kind, max_episode_steps=12)
gym.register("RunningKelvin-v0", lambda: NormalizeObservation(Kelvin()))
gym.register(
    "RunningPole-v0",
    "gymnasium.envs.classic_control:CartPoleEnv",
    additional_wrappers=(NormalizeReward.wrapper_spec(),),
)
gym.register("RunningReward-v0", lambda: NormalizeReward(Quiz()))
gym.register(
    "ClippedKelvin-v0",
    lambda: TransformObservation(NormalizeObservation(Kelvin()), lambda x: x.clip(-9, 9), None),
)
