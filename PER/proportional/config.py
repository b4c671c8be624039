"""The settings and presets. Each field of `Config` is also a command-line flag."""

from dataclasses import dataclass, replace
from typing import Self

from rlcourse.settings import Count, Fraction, Positive, Settings, Whole, Workload


@dataclass(frozen=True)
class Config(Settings):
    hidden: tuple[Count, ...] = (64, 64)
    """The sizes of the hidden layers."""
    lr: Positive = 2e-3
    """The initial learning rate. It decays linearly to 0 over the run."""
    error_clip: Positive = 100.0
    """The Huber loss's delta: the gradient clips TD errors to this size. The papers use 1."""
    gamma: Fraction = 0.99
    """The discount factor."""
    batch_size: Count = 128
    """The batch size: transitions sampled for each update."""
    capacity: Count = 50_000
    """The replay buffer's capacity, in transitions."""
    warmup: Whole = 1_000
    """Environment steps before the first update."""
    train_every: Count = 2
    """Environment steps per update."""
    target_every: Count = 50
    """Environment steps between target network updates."""
    epsilon_end: Fraction = 0.05
    """The final exploration rate. Epsilon, the chance of a random action, decays to it from 1."""
    epsilon_steps: Count = 10_000
    """Environment steps over which epsilon decays."""
    alpha: Fraction = 0.6
    """The priority exponent: how strongly to prioritize. 0 is uniform replay."""
    beta: Fraction = 0.4
    """The initial importance-sampling exponent. It is annealed to 1, the full correction."""

    def as_baseline(self) -> Self:
        """Uniform replay: every slot is as likely as any other, and every weight is 1."""
        return replace(self, alpha=0.0)

    def workload(self) -> Workload:
        return Workload(
            hidden=self.hidden,
            batch_size=self.batch_size,
            steps_per_update=self.train_every,
            warmup=self.warmup,
            capacity=self.capacity,
        )


PRESETS = {
    "smoke": Config(steps=1_000, warmup=100, evaluations=4, eval_episodes=2, final_episodes=5),
}
