"""Action-conditional video prediction: foresee an Atari game's frames, ten actions ahead."""

from rlcourse import Run, launch
from rlcourse.parts.episodes import EpisodeCollector
from rlcourse.parts.schedules import linear, set_learning_rate

from agent import Agent
from config import PRESETS, Config
from judge import Judge
from memory import Replay


def train(config: Config, run: Run) -> None:
    envs = run.make_envs()
    agent = Agent(envs.observation_space, envs.action_space, config)
    rows = 2 * (config.steps + config.num_envs)  # even if each episode is one step and two frames
    replay = Replay(rows, envs.observation_space.shape, agent.actions)
    unfinished = EpisodeCollector(config.num_envs)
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
            set_learning_rate(agent.optimizer, linear(config.lr, 0.0, step / config.steps))
            starts = run.rng.choice(training, config.batch_size)
            run.log_update(loss=agent.learn(replay.clips(starts, config.history, config.horizon)))


if __name__ == "__main__":
    launch(train, Config(), PRESETS)
