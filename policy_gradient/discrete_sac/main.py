"""Soft actor-critic for discrete actions: every expectation is an exact sum over the actions."""

from rlcourse import Run, launch
from rlcourse.parts.schedules import linear, set_learning_rate

from agent import Agent
from config import PRESETS, Config
from memory import ReplayBuffer
from picture import draw_policy


def train(config: Config, run: Run) -> None:
    envs = run.make_envs()
    agent = Agent(envs.observation_space, envs.action_space, config, run.rng)
    memory = ReplayBuffer(config.capacity, envs.observation_space, envs.action_space, run.rng)
    run.track(agent=agent, memory=memory)  # saved, restored and evaluated for us

    for step in run.steps():
        for transition in envs.step(agent.explore(envs.observation)):
            memory.add(transition)

        if step > config.warmup:
            for _ in range(run.due(config.train_every)):
                set_learning_rate(agent.optimizer, linear(config.lr, 0.0, step / config.steps))
                batch = memory.sample(config.batch_size)
                run.log_update(**agent.learn(batch))

    draw_policy(agent, run.episode(100), run.folder)


if __name__ == "__main__":
    launch(train, Config(), PRESETS)
