"""The settings and presets. Each field of `Config` is also a command-line flag."""

from dataclasses import dataclass, replace
from typing import Self

from rlcourse.parts.discount import discount_for
from rlcourse.settings import Count, Few, Fraction, NonNegative, Positive, Settings, Whole, Workload


@dataclass(frozen=True)
class Config(Settings):
    """General settings, which --env starts from. What suits only one task is in its preset."""

    actions = "continuous"
    fixed_evaluation_seeds = True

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
    """The Polyak averaging coefficient: how far the target networks move at each actor update."""
    batch_size: Count = 128
    """The batch size: transitions sampled for each update."""
    capacity: Count = 400_000
    """The replay buffer's capacity, in transitions."""
    warmup: Whole = 1_000
    """Environment steps before the first update. Their actions are random."""
    train_every: Count = 1
    """Environment steps per update."""
    noise: NonNegative = 0.2
    """The standard deviation of the exploration noise. Actions run from -1 to 1."""
    twin: bool = True
    """TD3's clipped double Q-learning: train two critics, and take the lower in the TD target."""
    delay: Few = 2
    """TD3's delayed policy updates: critic updates for each actor update. TD3 takes 2."""
    smoothing: NonNegative = 0.2
    """TD3's target policy smoothing: the standard deviation of its noise. TD3 takes 0.2."""

    def as_baseline(self) -> Self:
        """No target networks: they are always equal to the online ones."""
        return replace(self, tau=1.0, delay=1)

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
    steps=8_000,
    hidden=(64, 64),
    lr=3e-3,
    gamma=0.98,
    tau=0.02,
    capacity=100_000,
    twin=False,
    delay=1,
    smoothing=0.0,
    units="keep",
    eval_episodes=10,
    final_episodes=100,
)
TD3 = replace(PENDULUM, twin=True, delay=2, smoothing=0.2)
PRESETS = {
    "pendulum": PENDULUM,  # what a bare `python main.py` runs
    "smoke": replace(
        PENDULUM, steps=600, warmup=100, evaluations=3, eval_episodes=2, final_episodes=2
    ),
    "td3": replace(TD3, tau=0.04),
    "halfcheetah": replace(
        TD3,
        env="HalfCheetah-v5",
        steps=1_000_000,
        hidden=(256, 256),
        lr=1e-3,
        gamma=0.99,
        tau=0.01,
        capacity=1_000_000,
        warmup=10_000,
        train_every=2,
        noise=0.1,
        eval_episodes=5,
    ),
}
