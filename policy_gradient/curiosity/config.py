"""The settings and presets. Each field of `Config` is also a command-line flag."""

from dataclasses import dataclass, replace
from typing import Literal, Self

from rlcourse.settings import Count, Few, Fraction, NonNegative, Positive, Settings, Workload

from hill import HILL


@dataclass(frozen=True)
class Config(Settings):
    fixed_evaluation_seeds = True

    env: str = HILL
    """A Gymnasium id, or module:Id for an environment of your own."""
    steps: Count = 320_000
    """Environment steps, summed over environments."""
    num_envs: Few = 16
    """Environments stepped side by side."""
    rescale: bool = True
    """Stretch each observation feature that has finite bounds to run from -1 to 1."""
    bonus: Literal["rnd", "icm"] = "rnd"
    """What surprises: a random network's output, or the next observation's learned features."""
    bonus_weight: NonNegative = 1.0
    """The weight of the bonus's advantage. The reward's is 1."""
    bonus_gamma: Fraction = 0.99
    """The discount for the bonus."""
    bonus_lr: Positive = 1e-3
    """Adam's step size for the networks that give the bonus."""
    latent: Few = 32
    """The size of what they predict."""
    hidden: tuple[Count, ...] = (64, 64)
    """The sizes of the hidden layers."""
    lr: Positive = 3e-3
    """Adam's step size for the policy and the values at first. It falls to 0 over the run."""
    gamma: Fraction = 0.99
    """The discount for the reward."""
    lam: Fraction = 0.95
    """GAE's lambda."""
    rollout: Count = 64
    """Steps of each environment between bursts of updates."""
    epochs: Few = 4
    """Passes over each rollout."""
    minibatch_size: Count = 256
    """Steps in each update."""
    clip: Positive = 0.2
    """An action's probability gains nothing from moving by more than this share."""
    entropy_weight: NonNegative = 0.001
    """The weight of the entropy bonus."""
    max_norm: NonNegative = 0.5
    """A longer gradient is shortened to this. With 0, none is."""

    def as_baseline(self) -> Self:
        """No bonus: the policy heeds the task's reward alone."""
        return replace(self, bonus_weight=0.0)

    def workload(self) -> Workload:
        return Workload(
            hidden=self.hidden,
            batch_size=self.minibatch_size,
            steps_per_update=self.minibatch_size / self.epochs,
        )


PRESETS = {
    "smoke": Config(
        steps=4_096, num_envs=4, epochs=2, evaluations=4, eval_episodes=2, final_episodes=2
    ),
    "icm": Config(bonus="icm"),
}
