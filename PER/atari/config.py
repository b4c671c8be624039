"""The settings and presets. Each field of `Config` is also a command-line flag."""

from dataclasses import dataclass, replace
from typing import Any, Self

import gymnasium as gym

from rlcourse.errors import UserError
from rlcourse.parts.schedules import Schedule
from rlcourse.settings import Count, Few, Fraction, Positive, Settings, Whole, Workload

import wrappers


@dataclass(frozen=True)
class Config(Settings):
    """General settings, which --env starts from. What suits only one task is in its preset."""

    images = True
    fixed_evaluation_seeds = True

    env: str = "SpaceInvadersNoFrameskip-v4"
    """An Atari id, or any environment whose observation is one uint8 image."""
    steps: Count = 100_000
    """Actions, summed over environments. On Atari each lasts four frames."""
    num_envs: Few = 4
    """Parallel environments."""
    evaluations: Few = 10
    """How many times the agent is evaluated during the run."""
    hidden: tuple[Count, ...] = (512,)
    """The size of the layer after the convolutions."""
    foreground: bool = False
    """Background subtraction: subtract the median of the games' first frames from every frame."""
    lr: Positive = 2.5e-4
    """The initial learning rate."""
    schedule: Schedule = "linear"
    """The learning rate schedule: constant, or a decay to 0 over the run."""
    error_clip: Positive = 1.0
    """The Huber loss's delta: the gradient clips TD errors to this size."""
    gamma: Fraction = 0.99
    """The discount factor."""
    n_step: Few = 10
    """n-step returns: the rewards in a TD target before it bootstraps from the target network."""
    batch_size: Count = 32
    """The batch size: transitions sampled for each update."""
    capacity: Count = 110_000
    """The replay buffer's capacity, in frames: about one for each step."""
    warmup: Whole = 2_000
    """Environment steps before the first update."""
    train_every: Count = 4
    """Environment steps per update."""
    target_every: Count = 2_000
    """Environment steps between target network updates."""
    epsilon_end: Fraction = 0.02
    """The final exploration rate. Epsilon, the chance of a random action, decays to it from 1."""
    epsilon_steps: Count = 20_000
    """Environment steps over which epsilon decays."""
    alpha: Fraction = 0.6
    """The priority exponent: how strongly to prioritize. 0 is uniform replay."""
    beta: Fraction = 0.4
    """The initial importance-sampling exponent. It is annealed to 1, the full correction."""

    def as_baseline(self) -> Self:
        """Uniform replay: every transition is as likely as any other, and every weight is 1."""
        return replace(self, alpha=0.0)

    def env_options(self, spec: Any) -> dict[str, Any]:
        return wrappers.EMULATOR if wrappers.is_atari(spec) else {}

    def wrap(self, env: gym.Env) -> gym.Env:
        if wrappers.is_atari(env.unwrapped.spec):
            return wrappers.preprocess(env)
        space = env.observation_space
        shape = space.shape or ()
        is_image = len(shape) == 2 or (len(shape) == 3 and shape[2] in (1, 3))
        if space.dtype != "uint8" or not is_image:
            raise UserError(
                f"this lesson needs one grey or RGB uint8 image, channels last, and {self.env} has"
                f" {space}. PER/proportional takes vectors, and policy_gradient/ppo other images."
            )
        return wrappers.Stack(wrappers.Shrink(env))

    def validate(self) -> None:
        super().validate()
        if len(self.hidden) != 1:
            raise UserError("--hidden takes one size here, for the layer after the convolutions")

    def workload(self) -> Workload:
        return Workload(
            hidden=self.hidden,
            batch_size=self.batch_size,
            steps_per_update=self.train_every,
            warmup=self.warmup,
            capacity=self.capacity,
        )


SPACE_INVADERS = Config(units="keep", eval_episodes=15, final_episodes=50)
PRESETS = {
    "space_invaders": SPACE_INVADERS,  # what a bare `python main.py` runs
    "smoke": replace(
        SPACE_INVADERS,
        env="BreakoutNoFrameskip-v4",
        steps=400,
        hidden=(32,),
        batch_size=4,
        capacity=1_000,
        warmup=100,
        train_every=16,
        evaluations=2,
        eval_episodes=1,
        final_episodes=2,
    ),
    "pong": Config(
        env="PongNoFrameskip-v4",
        steps=320_000,
        num_envs=16,
        foreground=True,
        n_step=5,
        capacity=120_000,
        warmup=10_000,
        train_every=8,
        target_every=4_000,
        epsilon_end=0.01,
        epsilon_steps=60_000,
        units="keep",
        eval_episodes=3,
        final_episodes=20,
    ),
    "paper": replace(
        SPACE_INVADERS,
        steps=50_000_000,
        num_envs=1,
        evaluations=200,
        final_episodes=30,
        lr=6.25e-5,
        schedule="constant",
        n_step=1,
        capacity=1_000_000,
        warmup=50_000,
        target_every=30_000,
        epsilon_end=0.01,
        epsilon_steps=1_000_000,
    ),
}
