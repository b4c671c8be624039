"""The settings and presets. Each field of `Config` is also a command-line flag."""

from dataclasses import dataclass, replace
from typing import Literal, Self

from rlcourse.settings import Count, Few, Fraction, NonNegative, Positive, Settings, Workload

from hill import HILL


@dataclass(frozen=True)
class Config(Settings):
    """General settings, which --env starts from. What suits only one task is in its preset."""

    fixed_evaluation_seeds = True
    stochastic = True

    env: str = HILL
    """A Gymnasium id, or module:Id for an environment of your own."""
    steps: Count = 320_000
    """Environment steps, summed over environments."""
    num_envs: Few = 16
    """Environments stepped side by side."""
    bonus: Literal["rnd", "icm"] = "rnd"
    """The intrinsic reward: random network distillation, or the intrinsic curiosity module."""
    bonus_weight: NonNegative = 1.0
    """The coefficient of the intrinsic advantage. The extrinsic advantage's is 1."""
    bonus_gamma: Fraction = 0.99
    """The discount factor for the intrinsic reward."""
    bonus_lr: Positive = 1e-3
    """The learning rate of the curiosity module: RND's predictor, or ICM's three networks."""
    latent: Few = 32
    """The size of the feature vector that the curiosity module predicts."""
    hidden: tuple[Count, ...] = (64, 64)
    """The sizes of the hidden layers."""
    lr: Positive = 3e-3
    """The actor's and critic's initial learning rate. It decays linearly to 0 over the run."""
    gamma: Fraction = 0.99
    """The discount factor for the extrinsic reward."""
    lam: Fraction = 0.95
    """GAE's lambda."""
    rollout: Count = 64
    """The rollout length: steps of each environment between rounds of updates."""
    epochs: Few = 4
    """Epochs: passes over each rollout."""
    minibatch_size: Count = 256
    """The minibatch size: steps in each update."""
    clip: Positive = 0.2
    """PPO's clip range: the surrogate objective clips the probability ratio to 1 +- this."""
    entropy_weight: NonNegative = 0.001
    """The coefficient of the entropy bonus."""
    max_norm: NonNegative = 0.5
    """The maximum norm for gradient clipping. 0 turns it off."""

    def as_baseline(self) -> Self:
        """No intrinsic reward: the policy learns from the extrinsic reward alone."""
        return replace(self, bonus_weight=0.0)

    def workload(self) -> Workload:
        return Workload(
            hidden=self.hidden,
            batch_size=self.minibatch_size,
            steps_per_update=self.minibatch_size / self.epochs,
        )


ON_HILL = Config(rescale=True, units="keep", eval_episodes=10, final_episodes=100)
PRESETS = {
    "hill": ON_HILL,  # what a bare `python main.py` runs
    "smoke": replace(
        ON_HILL, steps=4_096, num_envs=4, epochs=2, evaluations=4, eval_episodes=2, final_episodes=2
    ),
    "icm": replace(ON_HILL, bonus="icm"),
}
