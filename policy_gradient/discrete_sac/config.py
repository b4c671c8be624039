"""The settings and presets. Each field of `Config` is also a command-line flag."""

from dataclasses import dataclass, replace
from typing import Self

from rlcourse.settings import Count, Few, Fraction, NonNegative, Positive, Settings, Whole, Workload

from catch import CATCH


@dataclass(frozen=True)
class Config(Settings):
    """General settings, which --env starts from. What suits only one task is in its preset."""

    images = True
    fixed_evaluation_seeds = True
    stochastic = True

    steps: Count = 100_000
    """Environment steps, summed over environments."""
    num_envs: Few = 4
    """Environments stepped side by side."""
    hidden: tuple[Count, ...] = (64, 64)
    """The sizes of the hidden layers."""
    lr: Positive = 3e-3
    """The initial learning rate. It decays linearly to 0 over the run."""
    gamma: Fraction = 0.99
    """The discount factor."""
    tau: Fraction = 0.1
    """The Polyak averaging coefficient: how far the target networks move after each update."""
    batch_size: Count = 128
    """The batch size: transitions sampled for each update."""
    capacity: Count = 50_000
    """The replay buffer's capacity, in transitions."""
    warmup: Whole = 1_000
    """Environment steps before the first update."""
    train_every: Count = 4
    """Environment steps per update."""
    alpha: Positive = 0.5
    """The initial temperature: the weight of the entropy bonus. It is then learned."""
    entropy: bool = True
    """Maximum-entropy RL: add an entropy bonus to the reward."""
    entropy_share: Fraction = 0.5
    """The target entropy, as a fraction of the maximum, which is a uniform policy's."""
    depth: Few = 16
    """On images, the number of channels in the first convolution."""
    latent: Few = 32
    """On images, the size of the encoder's output."""
    image_weight: NonNegative = 0.1
    """On images, the weight of the reconstruction loss."""

    def as_baseline(self) -> Self:
        """No entropy bonus: the policy is free to become deterministic."""
        return replace(self, entropy=False)

    def workload(self) -> Workload:
        return Workload(
            hidden=self.hidden,
            batch_size=self.batch_size,
            steps_per_update=self.train_every,
            warmup=self.warmup,
            capacity=self.capacity,
        )


CARTPOLE = Config(
    steps=40_000,
    gamma=0.98,
    entropy_share=0.75,
    rescale=True,
    units="keep",
    eval_episodes=10,
    final_episodes=100,
)
PRESETS = {
    "cartpole": CARTPOLE,  # what a bare `python main.py` runs
    "smoke": replace(
        CARTPOLE, steps=1_200, warmup=100, evaluations=3, eval_episodes=2, final_episodes=2
    ),
    "pixels": Config(
        env=CATCH,
        steps=24_000,
        lr=2e-3,
        gamma=0.9,
        batch_size=64,
        capacity=20_000,
        alpha=0.02,
        entropy_share=0.8,
        rescale=True,
        units="keep",
        eval_episodes=50,
        final_episodes=100,
    ),
}
