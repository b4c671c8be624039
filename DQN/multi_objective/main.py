"""Many objectives: one Q-network that serves every trade-off between them."""

from rlcourse import Run, launch
from rlcourse.parts.schedules import linear, set_learning_rate

from agent import Agent
from config import PRESETS, Config
from judge import Judge
from memory import VectorMemory


def train(config: Config, run: Run) -> None:
    envs = run.make_envs()
    judge = run.evaluator = Judge(config)
    agent = Agent(envs.observation_space, envs.action_space, judge.objectives, config, run.rng)
    memory = VectorMemory(config.capacity, envs.observation_space, judge.objectives, run.rng)
    run.track(agent=agent, memory=memory)  # saved, restored and evaluated for us

    for step in run.steps():
        epsilon = linear(1.0, config.epsilon_end, step / config.epsilon_steps)
        for transition in envs.step(agent.explore(envs.observation, epsilon)):
            memory.add(transition)

        if step > config.warmup:
            set_learning_rate(agent.optimizer, linear(config.lr, 0.0, step / config.steps))
            for _ in range(run.due(config.train_every)):
                present = envs.observation[:, -judge.objectives :]
                batch = memory.sample_twice(config.batch_size, present)
                run.log_update(loss=agent.learn(batch), epsilon=epsilon)
            if run.due(config.target_every):
                agent.sync_target()

    judge.draw_front(agent, run.folder / "front.png")


if __name__ == "__main__":
    launch(train, Config(), PRESETS)
