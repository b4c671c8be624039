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
    images = True
    fixed_evaluation_seeds = True

    env: str = "SpaceInvadersNoFrameskip-v4"
    """An Atari id, or any environment whose observation is one uint8 image."""
    steps: Count = 100_000
    """Actions, summed over environments. On Atari each lasts four frames."""
    num_envs: Few = 4
    """Environments stepped side by side."""
    evaluations: Few = 10
    """How often the agent is scored during the run. The best one is kept."""
    eval_episodes: Few = 15
    """Whole games for each of those scores."""
    final_episodes: Few = 50
    """Fresh games for the final score."""
    hidden: tuple[Count, ...] = (512,)
    """The size of the layer after the convolutions."""
    foreground: bool = False
    """Take the background, the median of the games' first frames, off every frame."""
    lr: Positive = 2.5e-4
    """Adam's step size at first."""
    schedule: Schedule = "linear"
    """How the step size falls to 0 over the run, if it does."""
    error_clip: Positive = 1.0
    """A TD error larger than this counts as this in the gradient."""
    gamma: Fraction = 0.99
    """The discount."""
    n_step: Few = 10
    """Real rewards in a target before it falls back on the network's estimate."""
    batch_size: Count = 32
    """Transitions in each update."""
    capacity: Count = 110_000
    """Frames that the memory holds: about one for each step."""
    warmup: Whole = 2_000
    """Environment steps before the first update."""
    train_every: Count = 4
    """Environment steps per update."""
    target_every: Count = 2_000
    """Environment steps between copies to the target network."""
    epsilon_end: Fraction = 0.02
    """The chance of a random action falls from 1 to this."""
    epsilon_steps: Count = 20_000
    """Environment steps that the fall takes."""
    alpha: Fraction = 0.6
    """How strongly to prioritize. 0 is uniform replay."""
    beta: Fraction = 0.4
    """How much of the bias the weights undo at first. It rises to 1 over the run."""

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
        if space.dtype != "uint8" or len(shape) < 2 or shape[2:] not in ((), (1,), (3,)):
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


PRESETS = {
    "smoke": Config(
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
        eval_episodes=3,
        final_episodes=20,
    ),
    "paper": Config(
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
