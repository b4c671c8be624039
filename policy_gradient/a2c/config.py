"""The settings and presets. Each field of `Config` is also a command-line flag."""

from dataclasses import dataclass, replace
from typing import Any, Self

import gymnasium as gym

from rlcourse.settings import Count, Few, Fraction, NonNegative, Positive, Settings, Workload

import wrappers


@dataclass(frozen=True)
class Config(Settings):
    """General settings, which --env starts from. What suits only one task is in its preset."""

    actions = "either"
    multi_discrete = True
    images = True
    fixed_evaluation_seeds = True
    stochastic = True
    typical_reward = 0.05  # keeps the values small. With 1, Acrobot is not learned.

    steps: Count = 300_000
    """Environment steps, summed over environments."""
    num_envs: Few = 8
    """Parallel environments."""
    hidden: tuple[Count, ...] = (64, 64)
    """The sizes of the hidden layers. After convolutions, only the last is used."""
    lr: Positive = 3e-3
    """The initial learning rate. It decays linearly to 0 over the run."""
    gamma: Fraction = 0.99
    """The discount factor."""
    rollout: Few = 10
    """The rollout length: steps of each environment between updates."""
    value_weight: NonNegative = 0.5
    """The value loss coefficient."""
    entropy_weight: NonNegative = 0.001
    """The entropy bonus coefficient."""
    max_norm: NonNegative = 0.5
    """The maximum norm for gradient clipping. 0 turns clipping off."""
    std: Positive = 0.6
    """The initial standard deviation of continuous actions, whose bounds are -1 and 1."""

    def as_baseline(self) -> Self:
        """The one-step actor-critic: one environment, and an update after every step."""
        return replace(self, num_envs=1, rollout=1, workers=0)

    def env_options(self, spec: Any) -> dict[str, Any]:
        return wrappers.EMULATOR if wrappers.is_atari(spec) else {}

    def wrap(self, env: gym.Env) -> gym.Env:
        return wrappers.preprocess(env) if wrappers.is_atari(env.unwrapped.spec) else env

    def workload(self) -> Workload:
        steps = self.rollout * self.num_envs
        return Workload(hidden=self.hidden, batch_size=steps, steps_per_update=steps)


CARTPOLE = Config(
    steps=150_000,
    rollout=5,
    value_weight=0.05,
    entropy_weight=0.01,
    units="keep",
    eval_episodes=10,
    final_episodes=100,
)
PRESETS = {
    "cartpole": CARTPOLE,  # what a bare `python main.py` runs
    "smoke": replace(CARTPOLE, steps=2_000, evaluations=4, eval_episodes=2, final_episodes=5),
    "atari": Config(
        env="BreakoutNoFrameskip-v4",
        steps=10_000_000,
        num_envs=16,
        hidden=(512,),
        lr=7e-4,
        rollout=5,
        value_weight=0.25,
        entropy_weight=0.01,
        units="keep",
        eval_episodes=10,
        final_episodes=30,
    ),
}
