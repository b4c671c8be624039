"""The settings and presets. Each field of `Config` is also a command-line flag."""

from dataclasses import dataclass, replace
from typing import Self

import gymnasium as gym

from rlcourse.settings import Count, Few, Fraction, NonNegative, Positive, Settings, Workload

from catch import CATCH
from wrappers import Frames


@dataclass(frozen=True)
class Config(Settings):
    """General settings, which --env starts from. What suits only one task is in its preset."""

    actions = "either"
    multi_discrete = True
    images = True
    renders = True
    fixed_evaluation_seeds = True
    stochastic = True

    env: str = CATCH
    """Any Gymnasium id that renders, or module:Id. The agent sees one frame at a time."""
    steps: Count = 120_000
    """Environment steps, summed over environments."""
    num_envs: Few = 16
    """Environments stepped side by side."""
    size: Few = 24
    """The side of a frame, in pixels."""
    colour: bool = False
    """Keep the frames' three colours."""
    depth: Few = 16
    """Feature maps in the first convolution."""
    latent: Few = 16
    """The size of the latent, z."""
    hidden: tuple[Count, ...] = (64, 64)
    """The sizes of the actor's and the critic's hidden layers."""
    lr: Positive = 2e-3
    """The initial learning rate. It decays linearly to 0 over the run."""
    gamma: Fraction = 0.99
    """The discount factor."""
    lam: Fraction = 0.8
    """GAE's lambda."""
    rollout: Few = 4
    """Steps of each environment between updates."""
    entropy_weight: NonNegative = 0.02
    """The weight of the entropy bonus."""
    vae_weight: NonNegative = 0.02
    """The weight of the autoencoder's loss."""
    kl_weight: NonNegative = 0.3
    """Within that loss, the weight of the KL divergence."""

    def as_baseline(self) -> Self:
        """No reconstruction loss: only the reward shapes the latent."""
        return replace(self, vae_weight=0.0)

    def wrap(self, env: gym.Env) -> gym.Env:
        return Frames(env, self.size, self.colour)

    def workload(self) -> Workload:
        steps = self.rollout * self.num_envs
        return Workload(hidden=self.hidden, batch_size=steps, steps_per_update=steps)


ON_CATCH = Config(gamma=0.95, units="keep", eval_episodes=50, final_episodes=100)
PRESETS = {
    "catch": ON_CATCH,  # what a bare `python main.py` runs
    "smoke": replace(ON_CATCH, steps=1_280, evaluations=4, eval_episodes=2, final_episodes=5),
}
