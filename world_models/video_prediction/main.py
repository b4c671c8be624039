"""Action-conditional video prediction: foresee an Atari game's frames, ten actions ahead."""

from dataclasses import dataclass, replace
from typing import Self

import gymnasium as gym

from rlcourse.episodes import Unfinished
from rlcourse.errors import UserError
from rlcourse.launch import launch
from rlcourse.run import Run
from rlcourse.schedules import linear
from rlcourse.settings import Count, Few, Positive, Settings, Whole

from agent import Agent
from catch import CATCH
from judge import Judge
from memory import Replay
from wrappers import Frames


@dataclass(frozen=True)
class Config(Settings):
    actions, images, renders = "either", True, True

    env: str = "ALE/Pong-v5"
    """Any Gymnasium id that renders, or module:Id for an environment of your own."""
    steps: Count = 24_000
    """Steps of random play. The replay keeps them all."""
    evaluations: Few = 12
    """How often the model is scored on the validation episodes. The best one is kept."""
    final_episodes: Few = 10
    """Fresh episodes for the final score."""
    size: Few = 48
    """The side of a frame, in pixels."""
    colour: bool = False
    """Keep the frames' three colours."""
    history: Few = 4
    """Real frames that a prediction starts from."""
    horizon: Few = 10
    """Frames to predict. The score is that of the last."""
    depth: Few = 12
    """Feature maps in the first convolution."""
    latent: Few = 128
    """The size of the code."""
    lr: Positive = 2e-3
    """Adam's step size at first. It falls to 0 over the run."""
    batch_size: Count = 12
    """Clips in each update."""
    warmup: Whole = 4_000
    """Environment steps before the first update."""
    train_every: Count = 6
    """Environment steps per update."""
    validate_every: Few = 6
    """One episode in this many is held out."""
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

    def rows_per_update(self) -> int:
        return self.batch_size * self.horizon

    def validate(self) -> None:
        super().validate()
        if self.validate_every < 2:
            raise UserError("--validate-every must be 2 or more, to leave episodes for training")


PRESETS = {
    "smoke": Config(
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
        final_episodes=50,
    ),
}


def train(config: Config, run: Run) -> None:
    envs = run.make_envs()
    agent = Agent(envs.observation_space, envs.action_space, config)
    rows = 2 * (config.steps + config.num_envs)  # even if each episode is one step and two frames
    replay = Replay(rows, envs.observation_space.shape, agent.actions)
    unfinished = Unfinished(config.num_envs)
    run.track(agent=agent, replay=replay)  # saved and restored for us
    run.track_episodes(unfinished=unfinished)
    run.evaluator = Judge(config, replay)

    for step in run.steps():
        for episode in unfinished.extend(envs.step(envs.random_actions())):
            replay.add(episode)
        if step <= config.warmup or not run.due(config.train_every):
            continue

        training = replay.training_starts(config.clip_length, config.validate_every)
        for _ in range(run.due(config.train_every) if len(training) else 0):
            if not run.updates:
                agent.calibrate(replay.frames[training])
            agent.optimizer.lr = linear(config.lr, 0.0, step / config.steps)
            starts = run.rng.choice(training, config.batch_size)
            run.log_update(loss=agent.learn(replay.clips(starts, config.history, config.horizon)))


if __name__ == "__main__":
    launch(train, Config(), PRESETS)
