"""Hindsight experience replay on the bit-flipping task."""

from rlcourse import Run, launch
from rlcourse.parts.episodes import EpisodeCollector
from rlcourse.parts.schedules import linear, set_learning_rate

from agent import Agent
from config import PRESETS, Config
from memory import HindsightReplayBuffer
from picture import draw_values


def train(config: Config, run: Run) -> None:
    envs = run.make_envs()
    agent = Agent(envs.goals, envs.action_space, config, run.rng)
    memory = HindsightReplayBuffer(
        config.capacity,
        envs.observation_space,
        envs.action_space,
        envs.goals,
        config.strategy,
        config.k,
        run.rng,
    )
    unfinished = EpisodeCollector(config.num_envs)
    run.track(agent=agent, memory=memory)  # saved, restored and evaluated for us
    run.track_episodes(unfinished=unfinished)

    for step in run.steps():
        transitions = envs.step(agent.explore(envs.observation, config.epsilon))
        for episode in unfinished.extend(transitions):  # only at its end is there hindsight
            memory.add_episode(episode)

        if step > config.warmup and len(memory) > 0:
            for _ in range(run.due(config.train_every)):
                set_learning_rate(agent.optimizer, linear(config.lr, 0.0, step / config.steps))
                loss = agent.learn(memory.sample(config.batch_size))
                run.log_update(loss=loss)
            if run.due(config.target_every):
                agent.sync_target()

    draw_values(agent, envs.goals, run.episode(), run.folder / "values.png")


if __name__ == "__main__":
    launch(train, Config(), PRESETS)
