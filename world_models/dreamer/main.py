"""Dreamer: learn a world model from frames, and train an actor-critic in its imagination."""

from rlcourse import Run, launch
from rlcourse.parts.schedules import linear, set_learning_rate

from agent import Agent
from config import PRESETS, Config
from memory import SequenceReplayBuffer
from picture import draw_imagination


def train(config: Config, run: Run) -> None:
    envs = run.make_envs()
    agent = Agent(envs.observation_space, envs.action_space, config)
    memory = SequenceReplayBuffer(
        config.capacity, config.num_envs, envs.observation_space, agent.actions, run.rng
    )
    state = agent.initial_state(config.num_envs)
    run.track(agent=agent, memory=memory)  # saved, restored and evaluated for us
    run.track_episodes(state=state)

    for step in run.steps():
        action, next_state = agent.explore(envs.observation, state)
        for env, transition in enumerate(envs.step(action)):
            action_vector = next_state[env, -agent.actions :]
            memory.add(env, transition, action_vector)
        state[:] = next_state
        state[memory.fresh] = 0  # where an episode has ended

        if step > config.warmup and memory.written.min() >= config.sequence_length:
            decay = min(1.0, linear(2.0, 0.0, step / config.steps))  # 1 until halfway, then to 0
            set_learning_rate(agent.model_optimizer, decay * config.lr)
            set_learning_rate(agent.actor_optimizer, decay * config.actor_lr)
            set_learning_rate(agent.critic_optimizer, decay * config.critic_lr)
            for _ in range(run.due(config.train_every)):
                batch = memory.sample(config.batch_size, config.sequence_length)
                run.log_update(**agent.learn(batch))

    draw_imagination(agent, [run.episode(25, number) for number in range(4)], run.folder)


if __name__ == "__main__":
    launch(train, Config(), PRESETS)
