"""The settings and presets. Each field of `Config` is also a command-line flag."""

from dataclasses import dataclass, replace
from typing import Any, Self

import gymnasium as gym

from rlcourse.settings import Count, Few, Fraction, Positive, Settings, Whole, Workload

from wrappers import WithWeights, one_hot_if_small


@dataclass(frozen=True)
class Config(Settings):
    """General settings, which --env starts from. What suits only one task is in its preset."""

    vector_rewards = True
    fixed_evaluation_seeds = True

    env: str = "deep-sea-treasure-v0"
    """An MO-Gymnasium id, or module:Id for an environment of your own with a `reward_space`."""
    steps: Count = 240_000
    """Environment steps, summed over environments."""
    num_envs: Few = 16
    """The number of parallel environments."""
    conditioned: bool = True
    """Condition Q on each episode's weights. Without this, all objectives count equally."""
    hidden: tuple[Count, ...] = (64, 64)
    """The sizes of the hidden layers."""
    lr: Positive = 2e-3
    """The initial learning rate. It decays linearly to 0 over the run."""
    gamma: Fraction = 0.99
    """The discount factor. The score uses it too."""
    gap: Fraction = 0.3
    """Advantage learning: the share of the action gap that is subtracted from the TD target."""
    batch_size: Count = 64
    """The batch size, in transitions. Each is learned under two sets of weights."""
    capacity: Count = 240_000
    """The replay buffer's capacity, in transitions."""
    warmup: Whole = 1_000
    """Environment steps before the first update."""
    train_every: Count = 8
    """Environment steps per update."""
    target_every: Count = 800
    """Environment steps between target network updates."""
    epsilon_end: Fraction = 0.1
    """The final exploration rate. Epsilon, the chance of a random action, decays to it from 1."""
    epsilon_steps: Count | None = None
    """Environment steps over which epsilon decays. With None, a tenth of the run."""

    def as_baseline(self) -> Self:
        """One fixed weight: the agent learns a single trade-off, and is scored on all."""
        return replace(self, conditioned=False)

    def env_options(self, spec: Any) -> dict[str, Any]:
        return {"disable_env_checker": True}  # it would warn of every reward that is a vector

    def wrap(self, env: gym.Env) -> gym.Env:
        return WithWeights(one_hot_if_small(env))

    @property
    def decay_steps(self) -> float:
        return self.epsilon_steps or self.steps / 10

    def workload(self) -> Workload:
        return Workload(
            hidden=self.hidden,
            batch_size=self.batch_size,
            steps_per_update=self.train_every,
            warmup=self.warmup,
            capacity=self.capacity,
        )


TREASURE = Config(
    lr=5e-3,
    epsilon_end=0.6,
    epsilon_steps=10_000,
    units="keep",
    eval_episodes=120,
    final_episodes=100,
)
PRESETS = {
    "treasure": TREASURE,  # what a bare `python main.py` runs
    "smoke": replace(
        TREASURE,
        steps=1_600,
        capacity=2_000,
        warmup=200,
        evaluations=3,
        eval_episodes=2,
        final_episodes=4,
    ),
}
