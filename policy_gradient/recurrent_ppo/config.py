"""The settings and presets. Each field of `Config` is also a command-line flag."""

from dataclasses import dataclass, replace
from typing import Self

from rlcourse.errors import UserError
from rlcourse.parts.schedules import Schedule
from rlcourse.settings import Count, Few, Fraction, NonNegative, Positive, Settings, Workload

from network import Cell
from wrappers import HIDDEN_VELOCITIES


@dataclass(frozen=True)
class Config(Settings):
    """General settings, which --env starts from. What suits only one task is in its preset."""

    actions = "either"
    multi_discrete = True
    fixed_evaluation_seeds = True
    stochastic = True

    env: str = HIDDEN_VELOCITIES
    """A Gymnasium id, or module:Id for an environment of your own."""
    steps: Count = 300_000
    """Environment steps, summed over environments."""
    num_envs: Few = 16
    """Parallel environments."""
    hidden: tuple[Count, ...] = (64, 64)
    """The sizes of the hidden layers. The last is the recurrent cell's."""
    cell: Cell = "gru"
    """The recurrent cell. With none, an ordinary layer takes its place."""
    sequence_length: Few = 8
    """Steps of backpropagation through time. It divides --rollout and --minibatch-size."""
    lr: Positive = 1e-3
    """The initial learning rate."""
    schedule: Schedule = "linear"
    """The learning rate schedule: constant, or a decay to 0 over the run."""
    gamma: Fraction = 0.995
    """The discount factor."""
    lam: Fraction = 0.95
    """GAE's lambda. 0 gives one-step TD errors, and 1 gives returns minus values."""
    rollout: Count = 64
    """The rollout length: steps of each environment between rounds of updates."""
    epochs: Few = 10
    """Epochs: passes over each rollout."""
    minibatch_size: Count = 256
    """The minibatch size: steps in each update."""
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
    """Normalise observations and rewards by running statistics. Scores stay raw."""

    def as_baseline(self) -> Self:
        """No recurrence: each action rests on the present observation alone."""
        return replace(self, cell="none")

    def validate(self) -> None:
        super().validate()
        if not self.hidden:
            raise UserError("--hidden needs at least one size, for the recurrent cell")
        if self.rollout % self.sequence_length or self.minibatch_size % self.sequence_length:
            raise UserError(
                f"--sequence-length, which is {self.sequence_length}, must divide both --rollout"
                " and --minibatch-size"
            )

    def workload(self) -> Workload:
        return Workload(
            hidden=self.hidden,
            batch_size=self.minibatch_size,
            steps_per_update=self.minibatch_size / self.epochs,
        )


HIDDEN_VELOCITIES_RUN = Config(
    steps=200_000,
    lr=3e-3,
    gamma=0.98,
    lam=0.9,
    epochs=4,
    advantage_epsilon=1e-8,
    entropy_weight=0.0,
    units="keep",
    eval_episodes=10,
    final_episodes=100,
)
PRESETS = {
    "hidden_velocities": HIDDEN_VELOCITIES_RUN,  # what a bare `python main.py` runs
    "smoke": replace(
        HIDDEN_VELOCITIES_RUN,
        steps=2_048,
        rollout=16,
        evaluations=4,
        eval_episodes=2,
        final_episodes=5,
    ),
    "memory": Config(
        env="MiniGrid-MemoryS7-v0",
        steps=600_000,
        sequence_length=16,
        lr=1e-3,
        gamma=0.99,
        lam=0.95,
        epochs=4,
        advantage_epsilon=1e-8,
        entropy_weight=0.02,
        normalize=False,
        units="keep",
        eval_episodes=20,
        final_episodes=100,
    ),
}
