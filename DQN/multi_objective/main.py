"""Multi-objective Q-learning: one network that serves every trade-off between the objectives."""

from rlcourse import Run, launch
from rlcourse.parts.schedules import linear, set_learning_rate

from agent import Agent
from config import PRESETS, Config
from evaluator import UtilityEvaluator
from memory import VectorReplayBuffer


def train(config: Config, run: Run) -> None:
    envs = run.make_envs()
    evaluator = UtilityEvaluator(config)
    run.evaluator = evaluator
    objectives = evaluator.objectives
    agent = Agent(envs.observation_space, envs.action_space, objectives, config, run.rng)
    memory = VectorReplayBuffer(config.capacity, envs.observation_space, objectives, run.rng)
    run.track(agent=agent, memory=memory)  # saved, restored and evaluated for us

    for step in run.steps():
        epsilon = linear(1.0, config.epsilon_end, step / config.decay_steps)
        for transition in envs.step(agent.explore(envs.observation, epsilon)):
            memory.add(transition)

        if step > config.warmup:
            set_learning_rate(agent.optimizer, linear(config.lr, 0.0, step / config.steps))
            for _ in range(run.due(config.train_every)):
                current_weights = envs.observation[:, -objectives:]
                batch = memory.sample_twice(config.batch_size, current_weights)
                loss = agent.learn(batch)
                run.log_update(loss=loss, epsilon=epsilon)
            if run.due(config.target_every):
                agent.sync_target()

    evaluator.draw_front(agent, run.folder / "front.png")


if __name__ == "__main__":
    launch(train, Config(), PRESETS)
