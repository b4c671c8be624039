"""Soft actor-critic: earn reward, and stay as random as that allows."""

from rlcourse import Run, launch
from rlcourse.parts.schedules import linear

from agent import Agent
from config import PRESETS, Config
from memory import ReplayBuffer
from picture import draw_choices


def train(config: Config, run: Run) -> None:
    envs = run.make_envs()
    agent = Agent(envs.observation_space, envs.action_space, config, run.rng)
    memory = ReplayBuffer(config.capacity, envs.observation_space, envs.action_space, run.rng)
    run.track(agent=agent, memory=memory)  # saved, restored and evaluated for us

    for step in run.steps():
        warm = step > config.warmup
        action = agent.explore(envs.observation) if warm else envs.random_actions()
        for transition in envs.step(action):
            memory.add(transition)

        for _ in range(run.due(config.train_every) if warm else 0):
            lr = linear(config.lr, 0.0, step / config.steps)
            agent.actor_optimizer.lr = agent.critic_optimizer.lr = lr
            critic_loss, actor_loss, entropy, alpha = agent.learn(memory.sample(config.batch_size))
            run.log_update(
                critic_loss=critic_loss, actor_loss=actor_loss, entropy=entropy, alpha=alpha
            )

    draw_choices(agent, run.episode(), run.folder / "choices.png")


if __name__ == "__main__":
    launch(train, Config(), PRESETS)
