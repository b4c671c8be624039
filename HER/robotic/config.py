"""The settings and presets. Each field of `Config` is also a command-line flag."""

from dataclasses import dataclass, replace
from typing import Any, Self

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from rlcourse.errors import UserError
from rlcourse.settings import Count, Few, Fraction, NonNegative, Positive, Settings, Whole, Workload

import wrappers
from hindsight import Strategy


@dataclass(frozen=True)
class Config(Settings):
    """General settings, which --env starts from. What suits only one task is in its preset."""

    supports_ranks = True
    goals = True
    actions = "continuous"
    evaluation_envs = 1

    env: str = "PandaReach-v3"
    """A goal environment with continuous actions: a Gymnasium id, or module:Id."""
    steps: Count = 50_000
    """Environment steps, summed over environments and ranks."""
    ranks: Few = 1
    """MPI processes. Each has its own environments, replay buffer and batches."""
    evaluations: Few = 12
    """How many times the agent is evaluated during the run."""
    strategy: Strategy = "future"
    """The goal selection strategy: where the hindsight goals come from."""
    k: Whole = 4
    """Relabelled transitions for each real one."""
    skip_solved: bool = True
    """Fill batches first with steps whose goal was not met before they began."""
    hidden: tuple[Count, ...] = (128, 128, 128)
    """The sizes of the hidden layers."""
    layer_norm: bool = True
    """Use layer normalisation in the critic."""
    lr: Positive = 1e-3
    """The learning rate. Over the last half of the run it decays linearly to 0."""
    gamma: Fraction = 0.95
    """The discount factor."""
    tau: Fraction = 0.1
    """The Polyak averaging rate: how far the target networks move after each cycle."""
    action_penalty: NonNegative = 0.02
    """The weight of the actor's squared pre-activations in its loss."""
    epsilon: Fraction = 0.2
    """The exploration rate: the chance of a uniformly random action."""
    persistence: Fraction = 0.0
    """The chance that a random action is repeated on the next step."""
    practice: Fraction = 0.0
    """The share of training steps that aim at a past achieved goal, not the real one."""
    noise: NonNegative = 0.2
    """The standard deviation of the Gaussian noise on other actions, which run from -1 to 1."""
    batch_size: Count = 128
    """The batch size: transitions that each rank samples for an update."""
    capacity: Count = 500_000
    """The capacity of each rank's replay buffer, in transitions."""
    warmup: Whole = 500
    """Environment steps before the first update."""
    cycle: Count = 50
    """Steps that a rank takes between bursts of updates."""
    train_every: Count = 2
    """A rank's environment steps per update."""

    def as_baseline(self) -> Self:
        """No hindsight: every transition keeps its real goal."""
        return replace(self, k=0)

    def validate(self) -> None:
        super().validate()
        if self.cycle % self.train_every:
            raise UserError(f"--train-every must divide --cycle, which is {self.cycle}")

    def env_options(self, spec: EnvSpec) -> dict[str, Any]:
        return wrappers.CAMERA if wrappers.is_panda(spec) else {}

    def wrap(self, env: gym.Env) -> gym.Env:
        if wrappers.is_panda(env.unwrapped.spec):
            return wrappers.ObjectOffsets(wrappers.Panda(env))
        return env

    def workload(self) -> Workload:
        return Workload(
            hidden=self.hidden,
            batch_size=self.batch_size,
            steps_per_update=self.train_every,
            warmup=self.warmup,
            capacity=self.capacity,
        )

    @property
    def processes(self) -> int:
        return self.ranks


REACH = Config(steps=6_000, units="keep", eval_episodes=10, final_episodes=100)
PUSH = Config(
    env="PandaPush-v3",
    steps=260_000,
    ranks=2,
    warmup=5_000,
    units="keep",
    eval_episodes=60,
    final_episodes=100,
)
PRACTISED = replace(PUSH, steps=400_000, k=8, practice=0.8, persistence=0.6, epsilon=0.12)
PRESETS = {
    "reach": REACH,  # what a bare `python main.py` runs
    "smoke": replace(
        REACH, steps=600, warmup=100, hidden=(32,), evaluations=3, eval_episodes=2, final_episodes=2
    ),
    "push": PUSH,
    "pick_and_place": replace(PRACTISED, env="PandaPickAndPlace-v3"),
    "slide": replace(PRACTISED, env="PandaSlide-v3", steps=1_000_000),
}
