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
    """General settings, which --env starts from. What suits only one task is in its preset."""

    supports_ranks = True
    actions = "either"
    multi_discrete = True
    images = True
    fixed_evaluation_seeds = True
    stochastic = True

    steps: Count = 300_000
    """Environment steps, summed over environments and ranks."""
    num_envs: Few = 8
    """Parallel environments in each rank."""
    ranks: Few = 1
    """MPI processes. Each has its own environments, rollouts and minibatches."""
    hidden: tuple[Count, ...] = (64, 64)
    """The sizes of the hidden layers. After convolutions, only the last is used."""
    encoder: Encoder = "nature"
    """The convolutional encoder, when observations are images."""
    lr: Positive = 1e-3
    """The initial learning rate."""
    schedule: Schedule = "linear"
    """The learning rate schedule: constant, or a decay to 0 over the run."""
    gamma: Fraction = 0.995
    """The discount factor."""
    lam: Fraction = 0.95
    """GAE's lambda. 0 gives one-step TD errors, and 1 gives returns minus values."""
    rollout: Count = 128
    """The rollout length: steps of each environment between rounds of updates."""
    epochs: Few = 10
    """Epochs: passes over each rollout."""
    minibatch_size: Count = 256
    """The minibatch size: steps in each rank's share of an update."""
    clip: Positive = 0.2
    """The clip range: the surrogate objective clips probability ratios to 1 +/- this."""
    advantage_epsilon: Positive = 0.1
    """Added to the advantages' standard deviation, so that mere noise is not scaled up to 1."""
    value_weight: NonNegative = 0.5
    """The value loss coefficient."""
    entropy_weight: NonNegative = 0.005
    """The entropy bonus coefficient."""
    max_norm: NonNegative = 0.5
    """The maximum norm for gradient clipping. 0 turns clipping off."""
    std: Positive = 0.6
    """The initial standard deviation of continuous actions, whose bounds are -1 and 1."""
    normalize: bool = True
    """Normalise vector observations and rewards by running statistics. Scores stay raw."""
    masks: bool = True
    """Choose only legal actions, where the environment gives an action mask."""

    def as_baseline(self) -> Self:
        """No clipping: the clip range is out of any ratio's reach."""
        return replace(self, clip=1e30)

    def fitted(self, time_limit: int | None) -> Self:
        """A short run needs enough rollouts to learn from, and a long one can have larger ones."""
        rollout = min(max(self.steps // (40 * self.num_envs), 32), self.rollout)
        num_envs = self.num_envs * (2 if self.steps >= 750_000 else 1)
        return replace(self, rollout=rollout, num_envs=num_envs)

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
    def reads_masks(self) -> bool:
        return self.masks

    @property
    def processes(self) -> int:
        return self.ranks


CARTPOLE = Config(
    steps=60_000,
    lr=3e-3,
    gamma=0.99,
    rollout=64,
    advantage_epsilon=1e-8,
    entropy_weight=0.0,
    units="keep",
    eval_episodes=10,
    final_episodes=100,
)
MUJOCO = Config(
    steps=1_000_000,
    lr=6e-4,
    gamma=0.99,
    rollout=256,
    minibatch_size=128,
    advantage_epsilon=1e-8,
    entropy_weight=0.0,
    units="keep",
    eval_episodes=5,
    final_episodes=100,
)
PRESETS = {
    "cartpole": CARTPOLE,  # what a bare `python main.py` runs
    "smoke": replace(
        CARTPOLE, steps=2_048, epochs=2, clip=0.02, evaluations=4, eval_episodes=2, final_episodes=5
    ),
    "pendulum": Config(
        env="Pendulum-v1",
        steps=320_000,
        num_envs=16,
        lr=5e-3,
        gamma=0.98,
        lam=0.8,
        rollout=200,
        advantage_epsilon=1e-8,
        entropy_weight=0.01,
        units="keep",
        evaluations=10,
        eval_episodes=30,
        final_episodes=100,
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
        advantage_epsilon=1e-8,
        entropy_weight=0.05,
        normalize=False,
        units="keep",
        eval_episodes=10,
        final_episodes=100,
    ),
    "atari": Config(
        env="BreakoutNoFrameskip-v4",
        steps=10_000_000,
        hidden=(512,),
        lr=2.5e-4,
        gamma=0.99,
        rollout=128,
        epochs=4,
        clip=0.1,
        advantage_epsilon=1e-8,
        entropy_weight=0.01,
        normalize=False,
        units="keep",
        eval_episodes=10,
        final_episodes=30,
    ),
}
