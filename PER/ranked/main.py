"""Double DQN with rank-based prioritized replay."""

from rlcourse import Run, launch
from rlcourse.parts.schedules import linear, set_learning_rate

from agent import Agent
from config import PRESETS, Config
from memory import PrioritizedReplayBuffer
from picture import draw_priorities


def train(config: Config, run: Run) -> None:
    envs = run.make_envs()
    agent = Agent(envs.observation_space, envs.action_space, config, run.rng)
    memory = PrioritizedReplayBuffer(
        config.capacity, envs.observation_space, envs.action_space, config.alpha, run.rng
    )
    run.track(agent=agent, memory=memory)  # saved, restored and evaluated for us

    for step in run.steps():
        epsilon = linear(1.0, config.epsilon_end, step / config.decay_steps)
        action = agent.explore(envs.observation, epsilon)
        for transition in envs.step(action):
            memory.add(transition)

        if step > config.warmup:
            for _ in range(run.due(config.train_every)):
                set_learning_rate(agent.optimizer, linear(config.lr, 0.0, step / config.steps))
                beta = linear(config.beta, 1.0, step / config.steps)
                batch, slots, weights = memory.sample(config.batch_size, beta)
                loss, td_errors = agent.learn(batch, weights)
                run.log_update(loss=loss, epsilon=epsilon, alpha=memory.alpha, beta=beta)
                memory.update_priorities(slots, td_errors.numpy(force=True))
            if run.due(config.target_every):
                agent.sync_target()

        if run.due(config.sort_every):
            memory.sort()
            if config.alpha_end is not None:
                memory.set_alpha(linear(config.alpha, config.alpha_end, step / config.steps))

    draw_priorities(memory, run.folder / "priorities.png")


if __name__ == "__main__":
    launch(train, Config(), PRESETS)
