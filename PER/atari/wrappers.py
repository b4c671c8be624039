"""Atari preprocessing, from the emulator to the network, as in Mnih et al. (2015, Methods)."""

from collections import deque
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box

from rlcourse.errors import require_package

NOOP, FIRE = 0, 1
# The wrappers below repeat actions, so the emulator must not. 108,000 frames are 30 minutes.
EMULATOR = {"frameskip": 1, "obs_type": "grayscale", "max_episode_steps": 108_000}


def is_atari(spec: Any) -> bool:
    return str(spec.entry_point).startswith("ale_py")


def preprocess(env: gym.Env) -> gym.Env:
    """The standard chain of wrappers, each with its name in Stable-Baselines3 or Gymnasium."""
    env = NoOps(env)  # NoopResetEnv
    env = RepeatAndMax(env)  # MaxAndSkipEnv
    env = Shrink(env)  # WarpFrame
    env = Lives(env)  # EpisodicLifeEnv and FireResetEnv
    env = ClipReward(env)  # ClipRewardEnv
    return Stack(env)  # FrameStackObservation


class NoOps(gym.Wrapper):
    """No-op starts: do nothing for up to `most` frames, or every game would be the same."""

    # That is not enough: Space Invaders has only four different starts. So, as in the paper, the
    # kit evaluates with an epsilon-greedy policy.
    evaluation_epsilon = 0.01

    def __init__(self, env: gym.Env, most: int = 30) -> None:
        super().__init__(env)
        self.most = most

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        frame, info = self.env.reset(**options)
        noops = self.np_random.integers(1, self.most + 1)
        for _ in range(noops):
            frame, _, _, _, info = self.env.step(NOOP)
        return frame, info


class RepeatAndMax(gym.Wrapper):
    """Frame skipping, also called action repeat, with max pooling over the last two frames."""

    def __init__(self, env: gym.Env, repeat: int = 4) -> None:
        super().__init__(env)
        self.repeat = repeat

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Take the action `self.repeat` times, or until the game ends, and add up the rewards.

        Return the pixel-wise maximum of the last two frames, if there are two: the console draws
        some sprites on every other frame only.
        """
        frames = []
        total_reward = 0.0
        for _ in range(self.repeat):
            frame, reward, terminated, truncated, info = self.env.step(action)
            frames.append(frame)
            total_reward += float(reward)
            if terminated or truncated:
                break
        if len(frames) >= 2:
            frame = np.maximum(frames[-2], frames[-1])
        return frame, total_reward, terminated, truncated, info


class Shrink(gym.ObservationWrapper):
    """Downsample a grey frame from 210 x 160 pixels to 84 x 84, each the mean of its area."""

    def __init__(self, env: gym.Env, size: int = 84) -> None:
        super().__init__(env)
        self.cv2 = require_package("cv2", "Atari", "opencv-python-headless")
        self.size = size
        self.observation_space = Box(0, 255, (size, size), np.uint8)

    def observation(self, frame: np.ndarray) -> np.ndarray:
        if frame.ndim == 3:  # not the emulator's: it gives grey already
            frame = frame.mean(2).astype(np.uint8)
        return self.cv2.resize(frame, (self.size, self.size), interpolation=self.cv2.INTER_AREA)


class Lives(gym.Wrapper):
    """Press fire to start each life, in games that have the button, and report each lost life."""

    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        get_action_meanings = env.get_wrapper_attr("get_action_meanings")
        self.has_fire = get_action_meanings()[FIRE] == "FIRE"

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        frame, info = self.env.reset(**options)
        if self.has_fire:
            frame, _, _, _, info = self.env.step(FIRE)
        self.lives = info["lives"]
        return frame, info

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Set info["life_lost"] when info["lives"] falls below `self.lives`. The game goes on, so
        then step once more with FIRE if `self.has_fire`, and keep both rewards.

        The kit turns a lost life into `terminated` for the learner, and scores the whole game.
        """
        frame, reward, terminated, truncated, info = self.env.step(action)
        total_reward = float(reward)
        life_lost = info["lives"] < self.lives
        if life_lost and self.has_fire and not (terminated or truncated):
            frame, reward, terminated, truncated, info = self.env.step(FIRE)
            total_reward += float(reward)
        self.lives = info["lives"]
        return frame, total_reward, terminated, truncated, info | {"life_lost": life_lost}


class ClipReward(gym.RewardWrapper):
    def reward(self, reward: Any) -> float:
        """Clip the reward to [-1, 1], so that one learning rate suits every game."""
        return min(max(float(reward), -1.0), 1.0)


class Stack(gym.Wrapper):
    """Frame stacking: the last `depth` frames, oldest first, since one does not show motion."""

    def __init__(self, env: gym.Env, depth: int = 4) -> None:
        super().__init__(env)
        self.frames: deque[np.ndarray] = deque(maxlen=depth)
        self.depth = depth
        assert env.observation_space.shape
        self.observation_space = Box(0, 255, (depth, *env.observation_space.shape), np.uint8)

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        """Fill `self.frames` with the first frame, so that nothing of the last game is left."""
        frame, info = self.env.reset(**options)
        self.frames.extend([frame] * self.depth)
        return np.array(self.frames), info

    def step(self, action: int) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        """Add the new frame to `self.frames`, and return a copy of them as one array."""
        frame, reward, terminated, truncated, info = self.env.step(action)
        self.frames.append(frame)
        return np.array(self.frames), reward, terminated, truncated, info
