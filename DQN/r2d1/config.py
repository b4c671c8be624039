"""The settings and presets. Each field of `Config` is also a command-line flag."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import gymnasium as gym

from rlcourse.errors import UserError
from rlcourse.settings import Count, Few, Fraction, Positive, Settings, Whole, Workload

from blind import HIDDEN_VELOCITIES
from wrappers import WithLastStep


@dataclass(frozen=True)
class Config(Settings):
    compiles = False
    fixed_evaluation_seeds = True

    env: str = HIDDEN_VELOCITIES
    """A Gymnasium id, or module:Id for an environment of your own."""
    steps: Count = 100_000
    """Environment steps, summed over environments."""
    num_envs: Few = 8
    """Environments stepped side by side. Each explores with an epsilon of its own."""
    rescale: bool = True
    """Stretch each observation feature that has finite bounds to run from -1 to 1."""
    hidden: tuple[Count, ...] = (32, 64)
    """The sizes of the hidden layers. The last is the LSTM's."""
    cell: Literal["lstm", "none"] = "lstm"
    """The recurrent cell. With none, an ordinary layer takes its place."""
    lr: Positive = 3e-3
    """Adam's step size at first. It falls to 0 over the run."""
    gamma: Fraction = 0.99
    """The discount."""
    n_step: Few = 8
    """Real rewards in a target before it falls back on the network's estimate."""
    value_rescaling: bool = True
    """Learn a squashed Q, which is about its square root."""
    sequence_length: Few = 16
    """The steps of a sequence that are learned from. Neighbours overlap by half."""
    burn_in: Whole = 8
    """The steps before those, which only bring the LSTM's state up to date."""
    stored_state: bool = True
    """Start the burn-in from the state that the agent had then. Without this, from zeros."""
    batch_size: Count = 32
    """Sequences in each update."""
    capacity: Count = 20_000
    """Sequences that the memory holds."""
    warmup: Whole = 1_000
    """Environment steps before the first update."""
    train_every: Count = 24
    """Environment steps per update."""
    target_every: Count = 1_200
    """Environment steps between copies to the target network."""
    epsilon: Fraction = 0.4
    """The first environment's chance of a random action. The last one's is this to the 8th."""
    alpha: Fraction = 0.9
    """How strongly to prioritize. 0 is uniform replay."""
    beta: Fraction = 0.6
    """How much of the bias the importance weights undo."""

    def as_baseline(self) -> Self:
        """No recurrence: Q sees one observation, with the action and the reward before it."""
        return replace(self, cell="none")

    def wrap(self, env: gym.Env) -> gym.Env:
        return WithLastStep(env) if isinstance(env.action_space, gym.spaces.Discrete) else env

    def validate(self) -> None:
        super().validate()
        if not self.hidden:
            raise UserError("--hidden needs at least one size, for the LSTM")
        if self.sequence_length < max(2, 2 * self.burn_in):
            raise UserError("--sequence-length must be at least 2, and twice --burn-in")

    def workload(self) -> Workload:
        return Workload(
            hidden=self.hidden,
            batch_size=self.batch_size,
            steps_per_update=self.train_every,
            warmup=self.warmup,
            capacity=self.capacity,
            sequence_length=self.sequence_length,
        )


PRESETS = {
    "smoke": Config(steps=1_600, warmup=400, evaluations=3, eval_episodes=2, final_episodes=2),
}
