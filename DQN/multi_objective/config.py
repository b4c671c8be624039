"""The settings and presets. Each field of `Config` is also a command-line flag."""

from dataclasses import dataclass, replace
from typing import Any, Self

import gymnasium as gym

from rlcourse.settings import Count, Few, Fraction, Positive, Settings, Whole, Workload

from wrappers import WithWeights, numbered_if_few


@dataclass(frozen=True)
class Config(Settings):
    vector_rewards = True
    fixed_evaluation_seeds = True

    env: str = "deep-sea-treasure-v0"
    """An MO-Gymnasium id, or module:Id for an environment of your own with a `reward_space`."""
    steps: Count = 240_000
    """Environment steps, summed over environments."""
    num_envs: Few = 16
    """Environments stepped side by side."""
    eval_episodes: Few = 120
    """Episodes for each score during the run, each with weights of its own."""
    conditioned: bool = True
    """Heed each episode's weights. Without this, all objectives always count equally."""
    hidden: tuple[Count, ...] = (64, 64)
    """The sizes of the hidden layers."""
    lr: Positive = 5e-3
    """Adam's step size at first. It falls to 0 over the run."""
    gamma: Fraction = 0.99
    """The discount. The score uses it too."""
    gap: Fraction = 0.3
    """Mark each action down by this share of its shortfall, so that the best one stands out."""
    batch_size: Count = 64
    """Transitions in each update. Each is learned under two sets of weights."""
    capacity: Count = 240_000
    """Transitions that the memory holds."""
    warmup: Whole = 1_000
    """Environment steps before the first update."""
    train_every: Count = 8
    """Environment steps per update."""
    target_every: Count = 800
    """Environment steps between copies to the target network."""
    epsilon_end: Fraction = 0.6
    """The chance of a random action falls from 1 to this."""
    epsilon_steps: Count = 10_000
    """Environment steps that the fall takes."""

    def as_baseline(self) -> Self:
        """One fixed weight: the agent learns a single trade-off, and is scored on all."""
        return replace(self, conditioned=False)

    def env_options(self, spec: Any) -> dict[str, Any]:
        return {"disable_env_checker": True}  # it would warn of every reward that is a vector

    def wrap(self, env: gym.Env) -> gym.Env:
        return WithWeights(numbered_if_few(env))

    def workload(self) -> Workload:
        return Workload(
            hidden=self.hidden,
            batch_size=self.batch_size,
            steps_per_update=self.train_every,
            warmup=self.warmup,
            capacity=self.capacity,
        )


PRESETS = {
    "smoke": Config(
        steps=1_600, capacity=2_000, warmup=200, evaluations=3, eval_episodes=2, final_episodes=4
    ),
}
