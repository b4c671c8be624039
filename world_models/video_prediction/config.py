"""The settings and presets. Each field of `Config` is also a command-line flag."""

from dataclasses import dataclass, replace
from typing import Self

import gymnasium as gym

from rlcourse.errors import UserError
from rlcourse.settings import Count, Few, Positive, Settings, Whole, Workload

from catch import CATCH
from wrappers import Frames


@dataclass(frozen=True)
class Config(Settings):
    """General settings, which --env starts from. What suits only one task is in its preset."""

    actions = "either"
    images = True
    renders = True

    env: str = "ALE/Pong-v5"
    """Any Gymnasium id that renders, or module:Id for an environment of your own."""
    steps: Count = 24_000
    """Steps of random play. The replay buffer keeps them all."""
    evaluations: Few = 12
    """How often the model is scored on the validation episodes."""
    final_episodes: Few = 10
    """Fresh episodes for the final score."""
    size: Few = 48
    """The side of a frame, in pixels."""
    colour: bool = False
    """Keep the frames' three colours."""
    history: Few = 4
    """Context frames: the real frames that a prediction starts from."""
    horizon: Few = 10
    """Frames to predict. The score is that of the last."""
    depth: Few = 12
    """Feature maps in the first convolution."""
    latent: Few = 128
    """The size of the latent code."""
    lr: Positive = 2e-3
    """The initial learning rate. It decays linearly to 0 over the run."""
    batch_size: Count = 12
    """The batch size: clips in each update."""
    warmup: Whole = 4_000
    """Environment steps before the first update."""
    train_every: Count = 6
    """Environment steps per update."""
    validate_every: Few = 6
    """One episode in this many is held out for validation."""
    sees_actions: bool = True
    """Tell the model which actions were taken."""

    def as_baseline(self) -> Self:
        """No action input: the model must guess what the player will do."""
        return replace(self, sees_actions=False)

    def wrap(self, env: gym.Env) -> gym.Env:
        return Frames(env, self.size, self.colour)

    @property
    def clip_length(self) -> int:
        return self.history + self.horizon

    def validate(self) -> None:
        super().validate()
        if self.validate_every < 2:
            raise UserError("--validate-every must be 2 or more, to leave episodes for training")

    def workload(self) -> Workload:
        return Workload(
            batch_size=self.batch_size,
            steps_per_update=self.train_every,
            warmup=self.warmup,
            sequence_length=self.horizon,
        )


PONG = Config(units="keep", eval_episodes=10)
PRESETS = {
    "pong": PONG,  # what a bare `python main.py` runs
    "smoke": replace(
        PONG,
        env="ALE/Breakout-v5",
        steps=1_200,
        size=24,
        horizon=3,
        latent=16,
        warmup=300,
        train_every=20,
        evaluations=2,
        final_episodes=2,
    ),
    "catch": Config(
        env=CATCH,
        steps=12_000,
        size=24,
        history=1,
        horizon=5,
        depth=16,
        latent=64,
        batch_size=32,
        warmup=2_000,
        units="keep",
        eval_episodes=10,
        final_episodes=50,
    ),
}
