"""The environment for a policy whose wrappers need the simulator, and what a plain one pays."""

from types import SimpleNamespace
from typing import Any

import gymnasium as gym
import numpy as np

from rlcourse.envs.adapter import Env
from rlcourse.envs.playing import SEEDS, Player

STEPS_FOR_REWARDS = 300


class AsScored(gym.Wrapper):
    """A lesson's wrapped environment, as the run scored it: with the rewards that were not yet
    clipped or shaped, and with any random actions that the evaluation takes."""

    def __init__(self, adapter: Env) -> None:
        super().__init__(adapter.gym)
        self.adapter = adapter

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        self.adapter.scorekeeper.total = 0.0
        outcome = self.env.reset(seed=seed, options=options)
        seed = int(self.np_random.integers(*SEEDS["final"])) if seed is None else seed
        self.player = Player(SimpleNamespace(act=lambda action: action), self.adapter, [seed])
        return outcome

    def step(self, action: Any) -> Any:
        if self.player.epsilon:
            (action,) = self.player.act(np.array([action]), [0])
        observation, reward, *rest = self.env.step(action)
        if not self.env.has_wrapper_attr("reward_space"):  # the scorekeeper does not add up vectors
            reward, self.adapter.scorekeeper.total = self.adapter.scorekeeper.total, 0.0
        return observation, reward, *rest


def constant_reward(env: gym.Env) -> float | None:
    """What each step but an episode's last pays in random play, if that is always the same."""
    rewards = set()
    env.reset(seed=0)
    env.action_space.seed(0)
    for _ in range(STEPS_FOR_REWARDS):
        _, reward, terminated, truncated, _ = env.step(env.action_space.sample())
        if terminated or truncated:
            env.reset()
        else:
            rewards.add(float(reward))
    return rewards.pop() if len(rewards) == 1 else None
