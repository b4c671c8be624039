"""Action-conditional video prediction: predict an Atari game's frames, ten actions ahead."""

from rlcourse import Run, launch
from rlcourse.parts.episodes import EpisodeCollector
from rlcourse.parts.schedules import linear, set_learning_rate

from agent import Agent
from config import PRESETS, Config
from evaluator import PredictionEvaluator
from memory import ReplayBuffer


def train(config: Config, run: Run) -> None:
    envs = run.make_envs()
    agent = Agent(envs.observation_space, envs.action_space, config)
    rows = 2 * (config.steps + config.num_envs)  # even if each episode is one step and two frames
    memory = ReplayBuffer(rows, envs.observation_space.shape, agent.actions)
    unfinished = EpisodeCollector(config.num_envs)
    run.track(agent=agent, memory=memory)  # saved and restored for us
    run.track_episodes(unfinished=unfinished)
    run.evaluator = PredictionEvaluator(config, memory, agent.actions)

    for step in run.steps():
        transitions = envs.step(envs.random_actions())
        for episode in unfinished.extend(transitions):
            memory.add(episode)
        if step <= config.warmup or not run.due(config.train_every):
            continue

        training = memory.training_starts(config.clip_length, config.validate_every)
        if len(training) == 0:
            continue
        for _ in range(run.due(config.train_every)):
            if run.updates == 0:
                agent.fit_standardisation(memory.frames[training])
            set_learning_rate(agent.optimizer, linear(config.lr, 0.0, step / config.steps))
            starts = run.rng.choice(training, config.batch_size)
            clips = memory.clips(starts, config.history, config.horizon)
            run.log_update(loss=agent.learn(clips))


if __name__ == "__main__":
    launch(train, Config(), PRESETS)
