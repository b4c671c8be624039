"""The settings and presets. Each field of `Config` is also a command-line flag."""

from dataclasses import dataclass, replace
from typing import Self

from rlcourse.errors import UserError
from rlcourse.settings import Count, Few, Fraction, NonNegative, Positive, Settings, Whole, Workload


@dataclass(frozen=True)
class Config(Settings):
    """General settings, which --env starts from. What suits only one task is in its preset."""

    actions = "continuous"
    compiles = False
    fixed_evaluation_seeds = True

    env: str = "Pendulum-v1"
    """A Gymnasium id with a few features and continuous actions, or module:Id."""
    steps: Count = 2_000
    """Real environment steps."""
    evaluations: Few = 10
    """How often the agent is scored during the run."""
    linear: bool = False
    """A linear kernel, in place of the squared exponential."""
    points: Few = 100
    """Real steps that the Gaussian process is conditioned on."""
    fit_every: Count = 200
    """Environment steps between fits of the model."""
    fit_steps: Few = 40
    """Gradient steps on the kernel's hyperparameters in each fit."""
    hidden: tuple[Count, ...] = (64, 64)
    """The sizes of the controller's hidden layers."""
    lr: Positive = 5e-3
    """The controller's initial learning rate. It decays linearly to 0 over the run."""
    gamma: Fraction = 0.99
    """The discount factor."""
    horizon: Few = 40
    """The imagination horizon: steps in each particle's rollout."""
    batch_size: Count = 48
    """The batch size: particles in each update. Each starts from a real state."""
    warmup: Whole = 400
    """Environment steps before the first update. Their actions are random."""
    train_every: Count = 3
    """Environment steps per update of the controller."""
    noise: NonNegative = 0.3
    """The standard deviation of the exploration noise. Actions run from -1 to 1."""

    def as_baseline(self) -> Self:
        """A linear model: Bayesian linear regression, which is a GP with a linear kernel."""
        return replace(self, linear=True)

    def validate(self) -> None:
        super().validate()
        if self.warmup < self.points:
            raise UserError(f"--warmup must collect the first --points, which is {self.points}")

    def workload(self) -> Workload:
        return Workload(
            hidden=self.hidden,
            batch_size=self.batch_size,
            steps_per_update=self.train_every,
            warmup=self.warmup,
        )


PENDULUM = Config(units="keep", eval_episodes=10, final_episodes=100)
PRESETS = {
    "pendulum": PENDULUM,  # what a bare `python main.py` runs
    "smoke": replace(
        PENDULUM,
        steps=600,
        warmup=60,
        points=20,
        fit_every=100,
        fit_steps=3,
        horizon=3,
        train_every=10,
        evaluations=3,
        eval_episodes=2,
        final_episodes=2,
    ),
}
