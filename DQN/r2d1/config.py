"""The settings and presets. Each field of `Config` is also a command-line flag."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import gymnasium as gym
from gymnasium.spaces import Discrete, MultiBinary, MultiDiscrete

from rlcourse.errors import UserError
from rlcourse.settings import Count, Few, Fraction, Positive, Settings, Whole, Workload

from blind import HIDDEN_VELOCITIES
from wrappers import PreviousActionAndReward


@dataclass(frozen=True)
class Config(Settings):
    """General settings, which --env starts from. What suits only one task is in its preset."""

    compiles = False
    fixed_evaluation_seeds = True

    env: str = HIDDEN_VELOCITIES
    """A Gymnasium id, or module:Id for an environment of your own."""
    steps: Count = 200_000
    """Environment steps, summed over environments."""
    num_envs: Few = 8
    """The number of parallel environments. Each explores with an epsilon of its own."""
    hidden: tuple[Count, ...] = (32, 64)
    """The sizes of the hidden layers. The last is the LSTM's."""
    cell: Literal["lstm", "none"] = "lstm"
    """The recurrent cell. With none, a feedforward layer takes its place."""
    lr: Positive = 3e-3
    """The initial learning rate. It decays linearly to 0 over the run."""
    gamma: Fraction = 0.99
    """The discount factor."""
    n_step: Few = 8
    """n-step returns: the rewards in a TD target before it bootstraps from the target network."""
    value_rescaling: bool = True
    """Value rescaling: learn h(Q), which is about the square root of Q."""
    sequence_length: Few = 16
    """The steps of a sequence that are learned from. Neighbours overlap by half."""
    burn_in: Whole = 8
    """The burn-in: steps before those, which only bring the recurrent state up to date."""
    stored_state: bool = True
    """Start the burn-in from the stored recurrent state. Without this, from zeros."""
    batch_size: Count = 32
    """The batch size: sequences sampled for each update."""
    capacity: Count = 20_000
    """The replay buffer's capacity, in sequences."""
    warmup: Whole = 1_000
    """Environment steps before the first update."""
    train_every: Count = 24
    """Environment steps per update."""
    target_every: Count = 1_200
    """Environment steps between target network updates."""
    epsilon: Fraction = 0.4
    """The first environment's exploration rate. The last one's is this to the 8th power."""
    alpha: Fraction = 0.9
    """The priority exponent: how strongly to prioritize. 0 is uniform replay."""
    beta: Fraction = 0.6
    """The importance sampling exponent: how much of the sampling bias is corrected."""

    def as_baseline(self) -> Self:
        """No recurrence: Q sees one observation, with the action and the reward before it."""
        return replace(self, cell="none")

    def wrap(self, env: gym.Env) -> gym.Env:
        if isinstance(env.action_space, Discrete | MultiDiscrete | MultiBinary):
            return PreviousActionAndReward(env)
        return env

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


HIDDEN_VELOCITIES_RUN = Config(
    steps=100_000, rescale=True, units="keep", eval_episodes=10, final_episodes=100
)
PRESETS = {
    "hidden_velocities": HIDDEN_VELOCITIES_RUN,  # what a bare `python main.py` runs
    "smoke": replace(
        HIDDEN_VELOCITIES_RUN,
        steps=1_600,
        warmup=400,
        evaluations=3,
        eval_episodes=2,
        final_episodes=2,
    ),
}
