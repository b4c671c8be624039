"""Diversity is all you need: with no reward from the task, learn skills that can be told apart."""

from rlcourse import Run, launch
from rlcourse.parts.schedules import linear, set_learning_rate

from agent import Agent
from config import PRESETS, Config
from evaluator import SkillEvaluator
from memory import ReplayBuffer
from picture import draw_paths


def train(config: Config, run: Run) -> None:
    envs = run.make_envs()
    agent = Agent(envs.observation_space, envs.action_space, config, run.rng)
    memory = ReplayBuffer(config.capacity, envs.observation_space, envs.action_space, run.rng)
    run.track(agent=agent, memory=memory)  # saved, restored and evaluated for us
    run.evaluator = SkillEvaluator(config, agent.discriminator)

    for step in run.steps():
        for transition in envs.step(agent.explore(envs.observation)):
            memory.add(transition)

        if step > config.warmup:
            for _ in range(run.due(config.train_every)):
                lr = linear(config.lr, 0.0, step / config.steps)
                set_learning_rate(agent.actor_optimizer, lr)
                set_learning_rate(agent.critic_optimizer, lr)
                set_learning_rate(agent.discriminator_optimizer, lr)

                batch = memory.sample(config.batch_size)
                reward, discriminator_loss = agent.learn_discriminator(batch.next_observation)
                metrics = agent.learn(batch._replace(reward=reward))
                run.log_update(
                    discriminator_loss=discriminator_loss,
                    critic_loss=metrics["critic_loss"],
                    entropy=metrics["entropy"],
                )

    draw_paths(agent.discriminator, run, run.folder / "paths.png")


if __name__ == "__main__":
    launch(train, Config(), PRESETS)
