"""The settings and presets. Each field of `Config` is also a command-line flag."""

from dataclasses import dataclass, replace
from typing import Any, Self

import gymnasium as gym

from rlcourse.parts.schedules import Schedule
from rlcourse.settings import Count, Few, Fraction, NonNegative, Positive, Settings, Workload

import wrappers
from network import Encoder


@dataclass(frozen=True)
class Config(Settings):
    supports_ranks = True
    actions = "either"
    images = True
    fixed_evaluation_seeds = True

    steps: Count = 60_000
    """Environment steps, summed over environments and ranks."""
    num_envs: Few = 8
    """Environments stepped side by side in each rank."""
    ranks: Few = 1
    """MPI processes. Each has its own environments, rollouts and minibatches."""
    hidden: tuple[Count, ...] = (64, 64)
    """The sizes of the hidden layers. After convolutions, only the last is used."""
    encoder: Encoder = "nature"
    """The convolutional network, when observations are images."""
    lr: Positive = 3e-3
    """Adam's step size at first."""
    schedule: Schedule = "linear"
    """How the step size falls to 0 over the run, if it does."""
    gamma: Fraction = 0.99
    """The discount."""
    lam: Fraction = 0.95
    """GAE's lambda. At 0 advantages trust the critic, and at 1 the real rewards."""
    rollout: Count = 64
    """Steps of each environment between bursts of updates."""
    epochs: Few = 10
    """Passes over each rollout."""
    minibatch_size: Count = 256
    """Steps in each rank's share of an update."""
    clip: Positive = 0.2
    """An action's probability gains nothing from moving by more than this share."""
    value_weight: NonNegative = 0.5
    """The weight of the value's loss."""
    entropy_weight: NonNegative = 0.0
    """The weight of the entropy bonus."""
    max_norm: NonNegative = 0.5
    """A longer gradient is shortened to this. With 0, none is."""
    std: Positive = 0.6
    """The first standard deviation of continuous actions, whose bounds are -1 and 1."""
    normalize: bool = True
    """Scale vector observations and rewards by running statistics. Scores stay raw."""

    def as_baseline(self) -> Self:
        """No clipping: the limit is out of any ratio's reach."""
        return replace(self, clip=1e30)

    def env_options(self, spec: Any) -> dict[str, Any]:
        return wrappers.EMULATOR if wrappers.is_atari(spec) else {}

    def wrap(self, env: gym.Env) -> gym.Env:
        return wrappers.preprocess(env) if wrappers.is_atari(env.unwrapped.spec) else env

    def workload(self) -> Workload:
        return Workload(
            hidden=self.hidden,
            batch_size=self.minibatch_size,
            steps_per_update=self.minibatch_size / self.epochs,
        )

    @property
    def processes(self) -> int:
        return self.ranks


MUJOCO = Config(steps=1_000_000, lr=6e-4, rollout=256, minibatch_size=128, eval_episodes=5)
PRESETS = {
    "smoke": Config(
        steps=2_048, epochs=2, clip=0.02, evaluations=4, eval_episodes=2, final_episodes=5
    ),
    "pendulum": Config(
        env="Pendulum-v1",
        steps=320_000,
        num_envs=16,
        evaluations=10,
        eval_episodes=30,
        lr=5e-3,
        gamma=0.98,
        lam=0.8,
        rollout=200,
        entropy_weight=0.01,
    ),
    "halfcheetah": replace(MUJOCO, env="HalfCheetah-v5", gamma=0.98, lam=0.9, std=0.4),
    "hopper": replace(MUJOCO, env="Hopper-v5"),
    "doorkey": Config(
        env="MiniGrid-DoorKey-5x5-v0",
        steps=100_000,
        lr=5e-4,
        gamma=0.98,
        lam=0.9,
        rollout=128,
        entropy_weight=0.05,
        normalize=False,
    ),
    "atari": Config(
        env="BreakoutNoFrameskip-v4",
        steps=10_000_000,
        hidden=(512,),
        lr=2.5e-4,
        rollout=128,
        epochs=4,
        clip=0.1,
        entropy_weight=0.01,
        normalize=False,
        final_episodes=30,
    ),
}
