"""The settings and presets. Each field of `Config` is also a command-line flag."""

from dataclasses import dataclass, replace
from typing import Self

from rlcourse.settings import Count, Few, Fraction, Positive, Settings, Workload


@dataclass(frozen=True)
class Config(Settings):
    """General settings, which --env starts from. What suits only one task is in its preset."""

    actions = "either"
    multi_discrete = True
    compiles = False
    fixed_evaluation_seeds = True
    stochastic = True

    steps: Count = 200_000
    """Environment steps, summed over environments."""
    hidden: tuple[Count, ...] = (64, 64)
    """The sizes of the hidden layers."""
    lr: Positive = 5e-3
    """The policy's initial learning rate. It decays linearly to 0 over the run."""
    critic_lr: Positive = 1e-2
    """The value function's learning rate."""
    gamma: Fraction = 0.99
    """The discount factor."""
    rollout: Count = 500
    """An update waits until the finished episodes hold this many steps for each environment."""
    value_steps: Few = 5
    """Gradient steps on the value function for each one on the policy."""
    std: Positive = 0.6
    """The initial standard deviation of continuous actions, whose bounds are -1 and 1."""
    value_baseline: bool = True
    """Subtract a learned V(s) from each return."""

    def as_baseline(self) -> Self:
        """No value baseline: each action is weighted by its return alone."""
        return replace(self, value_baseline=False)

    def workload(self) -> Workload:
        steps = self.rollout * self.num_envs
        return Workload(hidden=self.hidden, batch_size=steps, steps_per_update=steps)


CARTPOLE = Config(steps=60_000, units="keep", eval_episodes=10, final_episodes=100)
PRESETS = {
    "cartpole": CARTPOLE,  # what a bare `python main.py` runs
    "smoke": replace(
        CARTPOLE, steps=2_000, rollout=100, evaluations=4, eval_episodes=2, final_episodes=5
    ),
}
