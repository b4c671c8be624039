"""The settings and presets. Each field of `Config` is also a command-line flag."""

from dataclasses import dataclass, replace
from typing import Self

from rlcourse.settings import Count, Fraction, Positive, Settings, Whole, Workload


@dataclass(frozen=True)
class Config(Settings):
    """General settings, which --env starts from. What suits only one task is in its preset."""

    steps: Count = 100_000
    """Environment steps, summed over environments."""
    hidden: tuple[Count, ...] = (64, 64)
    """The sizes of the hidden layers."""
    lr: Positive = 2e-3
    """The initial learning rate. It decays linearly to 0 over the run."""
    error_clip: Positive = 100.0
    """The Huber loss's delta: the gradient clips TD errors to this size. The papers use 1."""
    gamma: Fraction = 0.995
    """The discount factor."""
    batch_size: Count = 128
    """The batch size: transitions sampled for each update."""
    capacity: Count = 100_000
    """The replay buffer's capacity, in transitions."""
    warmup: Whole = 1_000
    """Environment steps before the first update."""
    train_every: Count = 2
    """Environment steps per update."""
    target_every: Count = 200
    """Environment steps between target network updates."""
    epsilon_end: Fraction = 0.05
    """The final exploration rate. Epsilon, the chance of a random action, decays to it from 1."""
    epsilon_steps: Count | None = None
    """Environment steps over which epsilon decays. With None, a tenth of the run."""
    alpha: Fraction = 0.7
    """The priority exponent: how strongly to prioritize. 0 is uniform replay."""
    alpha_end: Fraction | None = None
    """Anneal alpha to this value over the run, a little at each sort of the heap."""
    beta: Fraction = 0.5
    """The initial importance-sampling exponent. It is annealed to 1, the full correction."""
    sort_every: Count = 1_000
    """Environment steps between sorts of the heap."""

    def as_baseline(self) -> Self:
        """Uniform replay: every slot is as likely as any other, and every weight is 1."""
        return replace(self, alpha=0.0, alpha_end=None)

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


CARTPOLE = Config(
    steps=50_000,
    gamma=0.99,
    capacity=50_000,
    target_every=50,
    epsilon_steps=10_000,
    units="keep",
    eval_episodes=10,
    final_episodes=100,
)
PRESETS = {
    "cartpole": CARTPOLE,  # what a bare `python main.py` runs
    "smoke": replace(
        CARTPOLE, steps=1_000, warmup=100, evaluations=4, eval_episodes=2, final_episodes=5
    ),
}
