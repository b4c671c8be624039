"""The settings and presets. Each field of `Config` is also a command-line flag."""

from dataclasses import dataclass, replace
from typing import Self

from rlcourse.settings import Count, Few, Fraction, NonNegative, Positive, Settings, Whole, Workload

from catch import CATCH


@dataclass(frozen=True)
class Config(Settings):
    images = True
    fixed_evaluation_seeds = True

    steps: Count = 40_000
    """Environment steps, summed over environments."""
    num_envs: Few = 4
    """Environments stepped side by side."""
    rescale: bool = True
    """Stretch each observation feature that has finite bounds to run from -1 to 1."""
    hidden: tuple[Count, ...] = (64, 64)
    """The sizes of the hidden layers."""
    lr: Positive = 3e-3
    """Adam's step size at first. It falls to 0 over the run."""
    gamma: Fraction = 0.98
    """The discount."""
    tau: Fraction = 0.1
    """How far the target networks move after each update."""
    batch_size: Count = 128
    """Transitions in each update."""
    capacity: Count = 50_000
    """Transitions that the memory holds."""
    warmup: Whole = 1_000
    """Environment steps before the first update."""
    train_every: Count = 4
    """Environment steps per update."""
    alpha: Positive = 0.5
    """The temperature at first: what a unit of entropy is worth in reward. It is then learned."""
    entropy: bool = True
    """Count the policy's entropy as reward."""
    entropy_share: Fraction = 0.75
    """The target entropy, as a share of the most that a policy can have."""
    depth: Few = 16
    """On images, the feature maps in the first convolution."""
    latent: Few = 32
    """On images, the size of the encoder's output."""
    image_weight: NonNegative = 0.1
    """On images, the weight of the autoencoder's loss."""

    def as_baseline(self) -> Self:
        """No entropy term: the policy is free to stop being random."""
        return replace(self, entropy=False)

    def workload(self) -> Workload:
        return Workload(
            hidden=self.hidden,
            batch_size=self.batch_size,
            steps_per_update=self.train_every,
            warmup=self.warmup,
            capacity=self.capacity,
        )


PRESETS = {
    "smoke": Config(steps=1_200, warmup=100, evaluations=3, eval_episodes=2, final_episodes=2),
    "pixels": Config(
        env=CATCH,
        steps=24_000,
        lr=2e-3,
        gamma=0.9,
        batch_size=64,
        capacity=20_000,
        alpha=0.02,
        entropy_share=0.8,
        eval_episodes=50,
    ),
}
