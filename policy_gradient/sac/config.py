"""The settings and presets. Each field of `Config` is also a command-line flag."""

from dataclasses import dataclass, replace
from typing import Self

from rlcourse.parts.discount import discount_for
from rlcourse.settings import Count, Fraction, Positive, Settings, Whole, Workload


@dataclass(frozen=True)
class Config(Settings):
    """General settings, which --env starts from. What suits only one task is in its preset."""

    actions = "continuous"
    fixed_evaluation_seeds = True
    stochastic = True

    env: str = "Pendulum-v1"
    """A Gymnasium id, or module:Id for an environment of your own."""
    steps: Count = 50_000
    """Environment steps, summed over environments."""
    hidden: tuple[Count, ...] = (128, 128)
    """The sizes of the hidden layers."""
    lr: Positive = 1e-3
    """The initial learning rate. It decays linearly to 0 over the run."""
    gamma: Fraction = 0.995
    """The discount factor. With --env, the default is lower where the time limit is short."""
    tau: Fraction = 0.01
    """The Polyak averaging coefficient: how far the target networks move after each update."""
    batch_size: Count = 128
    """The batch size: transitions sampled for each update."""
    capacity: Count = 400_000
    """The replay buffer's capacity, in transitions."""
    warmup: Whole = 1_000
    """Environment steps before the first update. Their actions are random."""
    train_every: Count = 1
    """Environment steps per update."""
    alpha: Positive = 0.1
    """The initial temperature: the weight of the entropy bonus. It is then learned."""
    entropy: bool = True
    """Maximum-entropy RL: add an entropy bonus to the reward."""

    def as_baseline(self) -> Self:
        """No entropy bonus: the policy is free to become deterministic."""
        return replace(self, entropy=False)

    def fitted(self, time_limit: int | None) -> Self:
        return replace(self, gamma=discount_for(time_limit))

    def workload(self) -> Workload:
        return Workload(
            hidden=self.hidden,
            batch_size=self.batch_size,
            steps_per_update=self.train_every,
            warmup=self.warmup,
            capacity=self.capacity,
        )


PENDULUM = Config(
    steps=7_000,
    hidden=(64, 64),
    lr=3e-3,
    gamma=0.98,
    tau=0.02,
    capacity=100_000,
    alpha=0.2,
    units="keep",
    eval_episodes=10,
    final_episodes=100,
)
PRESETS = {
    "pendulum": PENDULUM,  # what a bare `python main.py` runs
    "smoke": replace(
        PENDULUM, steps=600, warmup=100, evaluations=3, eval_episodes=2, final_episodes=2
    ),
    "halfcheetah": Config(
        env="HalfCheetah-v5",
        steps=1_000_000,
        hidden=(256, 256),
        lr=1.5e-3,
        gamma=0.99,
        tau=0.01,
        batch_size=256,
        capacity=1_000_000,
        warmup=10_000,
        train_every=2,
        alpha=1.0,
        units="keep",
        eval_episodes=5,
        final_episodes=100,
    ),
}
