"""The settings and presets. Each field of `Config` is also a command-line flag."""

from dataclasses import dataclass, replace
from typing import Self

import gymnasium as gym

from rlcourse.errors import UserError
from rlcourse.settings import Count, Few, Fraction, Positive, Settings, Whole, Workload

from plane import PLANE
from wrappers import WithSkill


@dataclass(frozen=True)
class Config(Settings):
    """General settings, which --env starts from. What suits only one task is in its preset."""

    actions = "continuous"
    fixed_evaluation_seeds = True

    env: str = PLANE
    """A Gymnasium id, or module:Id for an environment of your own. Its rewards are ignored."""
    steps: Count = 50_000
    """Environment steps, summed over environments."""
    num_envs: Few = 4
    """Environments stepped side by side."""
    skills: Few = 8
    """How many skills to learn."""
    diversity: bool = True
    """The intrinsic reward: reward each skill for states from which it can be identified."""
    hidden: tuple[Count, ...] = (64, 64)
    """The sizes of the hidden layers."""
    lr: Positive = 1e-3
    """The initial learning rate. It decays linearly to 0 over the run."""
    gamma: Fraction = 0.99
    """The discount factor."""
    tau: Fraction = 0.01
    """The Polyak averaging coefficient: how far the target networks move after each update."""
    batch_size: Count = 128
    """The batch size: transitions sampled for each update."""
    capacity: Count = 50_000
    """The replay buffer's capacity. It is small, since old transitions show outdated skills."""
    warmup: Whole = 500
    """Environment steps before the first update."""
    train_every: Count = 4
    """Environment steps per update."""
    alpha: Positive = 0.1
    """The temperature: the weight of the entropy bonus. It stays fixed."""
    entropy: bool = True
    """Maximum-entropy RL: add an entropy bonus to the reward."""

    def as_baseline(self) -> Self:
        """No diversity reward: each skill only maximises its entropy."""
        return replace(self, diversity=False)

    def wrap(self, env: gym.Env) -> gym.Env:
        return WithSkill(env, self.skills)

    def validate(self) -> None:
        super().validate()
        if self.skills < 2:
            raise UserError("--skills must be 2 or more, or there is nothing to tell apart")

    def workload(self) -> Workload:
        return Workload(
            hidden=self.hidden,
            batch_size=self.batch_size,
            steps_per_update=self.train_every,
            warmup=self.warmup,
            capacity=self.capacity,
        )


ON_PLANE = Config(
    steps=16_000,
    lr=3e-3,
    gamma=0.9,
    tau=0.02,
    capacity=4_000,
    units="keep",
    eval_episodes=30,
    final_episodes=100,
)
PRESETS = {
    "plane": ON_PLANE,  # what a bare `python main.py` runs
    "smoke": replace(
        ON_PLANE, steps=800, warmup=100, evaluations=3, eval_episodes=2, final_episodes=2
    ),
}
