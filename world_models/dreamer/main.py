"""Dreamer: learn a model of the world from frames, and learn to act by dreaming in it."""

from rlcourse import Run, launch
from rlcourse.parts.schedules import linear

from agent import FIGURES, Agent
from config import PRESETS, Config
from memory import SequenceReplayBuffer
from picture import draw_dream


def train(config: Config, run: Run) -> None:
    envs = run.make_envs()
    agent = Agent(envs.observation_space, envs.action_space, config)
    sizes = config.capacity, config.num_envs, envs.observation_space, agent.actions
    memory = SequenceReplayBuffer(*sizes, run.rng)
    state = agent.initial_state(config.num_envs)
    run.track(agent=agent, memory=memory)  # saved, restored and evaluated for us
    run.track_episodes(state=state)

    for step in run.steps():
        action, state[:] = agent.explore(envs.observation, state)
        for env, transition in enumerate(envs.step(action)):
            memory.add(env, transition, state[env, -agent.actions :])
        state[memory.fresh] = 0

        if step > config.warmup and memory.written.min() >= config.sequence_length:
            agent.slow_down(min(1.0, linear(2.0, 0.0, step / config.steps)))
            for _ in range(run.due(config.train_every)):
                figures = agent.learn(memory.sample(config.batch_size, config.sequence_length))
                run.log_figures(FIGURES, figures)

    draw_dream(agent, [run.episode(25, number) for number in range(4)], run.folder)


if __name__ == "__main__":
    launch(train, Config(), PRESETS)
