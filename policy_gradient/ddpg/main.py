"""The deep deterministic policy gradient: Q-learning for continuous actions."""

from rlcourse import Run, launch
from rlcourse.parts.schedules import linear, set_learning_rate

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
        if step > config.warmup:
            transitions = envs.step(agent.explore(envs.observation))
        else:
            transitions = envs.step(envs.random_actions())
        for transition in transitions:
            memory.add(transition)

        if step > config.warmup:
            for _ in range(run.due(config.train_every)):
                lr = linear(config.lr, 0.0, step / config.steps)
                set_learning_rate(agent.actor_optimizer, lr)
                set_learning_rate(agent.critic_optimizer, lr)
                batch = memory.sample(config.batch_size)
                run.log_update(critic_loss=agent.learn_critics(batch))
                if run.updates % config.delay == 0:
                    run.log(actor_loss=agent.learn_actor(batch))

    draw_choices(agent, run.episode(), run.folder / "choices.png")


if __name__ == "__main__":
    launch(train, Config(), PRESETS)
