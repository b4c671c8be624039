"""Deep Q-learning with a replay buffer and a target network."""

from rlcourse import Run, launch
from rlcourse.parts.schedules import linear, set_learning_rate

from agent import Agent
from config import PRESETS, Config
from memory import ReplayBuffer
from n_step import NStepWindow
from picture import draw_values


def train(config: Config, run: Run) -> None:
    envs = run.make_envs()
    agent = Agent(envs.observation_space, envs.action_space, config, run.rng)
    memory = ReplayBuffer(config.capacity, envs.observation_space, envs.action_space, run.rng)
    windows = [NStepWindow(config.n_step, config.gamma) for _ in range(config.num_envs)]
    run.track(agent=agent, memory=memory)  # saved, restored and evaluated for us
    run.track_episodes(windows=windows)

    for step in run.steps():
        epsilon = linear(1.0, config.epsilon_end, step / config.decay_steps)
        transitions = envs.step(agent.explore(envs.observation, epsilon))
        for window, transition in zip(windows, transitions, strict=True):
            for n_step_transition in window.push(transition):
                memory.add(n_step_transition)

        if step > config.warmup and len(memory) > 0:
            for _ in range(run.due(config.train_every)):
                set_learning_rate(agent.optimizer, linear(config.lr, 0.0, step / config.steps))
                loss = agent.learn(memory.sample(config.batch_size))
                run.log_update(loss=loss, epsilon=epsilon)
            if run.due(config.target_every):
                agent.sync_target()

    draw_values(agent, run.episode(), run.folder / "values.png")


if __name__ == "__main__":
    launch(train, Config(), PRESETS)
