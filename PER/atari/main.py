"""Double DQN with prioritized replay, from the pixels of an Atari game."""

import numpy as np

from rlcourse import Run, launch
from rlcourse.parts.n_step import NStepWindow
from rlcourse.parts.schedules import SCHEDULES, linear, set_learning_rate

from agent import Agent
from config import PRESETS, Config
from memory import PrioritizedReplayBuffer
from picture import draw_top_priorities


def train(config: Config, run: Run) -> None:
    envs = run.make_envs()
    background = None
    if config.foreground:
        background = np.median(envs.observation, axis=(0, 1))  # over games and stacked frames
    agent = Agent(envs.observation_space, envs.action_space, config, run.rng, background)
    windows = [NStepWindow(config.n_step, config.gamma) for _ in range(config.num_envs)]
    memory = PrioritizedReplayBuffer(
        config.capacity, envs.observation_space, windows, config.alpha, run.rng
    )
    run.track(agent=agent, memory=memory)  # saved, restored and evaluated for us
    lr_schedule = SCHEDULES[config.schedule]

    for step in run.steps():
        epsilon = linear(1.0, config.epsilon_end, step / config.epsilon_steps)
        action = agent.explore(envs.observation, epsilon)
        for env, transition in enumerate(envs.step(action)):
            memory.add(env, transition)

        if step > config.warmup and memory.ready:
            for _ in range(run.due(config.train_every)):
                set_learning_rate(agent.optimizer, lr_schedule(config.lr, 0.0, step / config.steps))
                beta = linear(config.beta, 1.0, step / config.steps)
                batch, slots, weights = memory.sample(config.batch_size, beta)
                loss, td_errors = agent.learn(batch, weights)
                run.log_update(loss=loss, epsilon=epsilon, beta=beta)
                memory.update_priorities(slots, td_errors.numpy(force=True))
            if run.due(config.target_every):
                agent.sync_target()

    draw_top_priorities(memory, run.folder / "stacks.png")


if __name__ == "__main__":
    launch(train, Config(), PRESETS)
