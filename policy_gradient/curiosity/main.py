"""Curiosity: where rewards are too rare to find by chance, add an intrinsic reward for novelty."""

from rlcourse import Run, launch
from rlcourse.parts.normalizer import RewardScaler
from rlcourse.parts.rollout import Rollout
from rlcourse.parts.schedules import linear, set_learning_rate

from agent import Agent
from config import PRESETS, Config
from picture import Visits


def train(config: Config, run: Run) -> None:
    envs = run.make_envs()
    agent = Agent(envs.observation_space, envs.action_space, config, run.rng)
    rollout = Rollout(config.rollout, config.num_envs, envs.observation_space, envs.action_space)
    scaler = RewardScaler(config.num_envs, config.gamma)
    visits = Visits(config)
    run.track(agent=agent, rollout=rollout, scaler=scaler, visits=visits)  # saved and restored

    for step in run.steps():
        rollout.add(envs.step_all(agent.explore(envs.observation)))
        if rollout.full:
            raw = rollout.columns
            raw.reward[:] = scaler.scale(raw.reward, raw.terminated | raw.truncated)
            steps = rollout.take()
            intrinsic_reward = agent.intrinsic_reward(steps)
            visits.add(step, raw.next_observation, intrinsic_reward)
            samples = agent.prepare(steps, intrinsic_reward)

            set_learning_rate(agent.optimizer, linear(config.lr, 0.0, step / config.steps))
            for _ in range(config.epochs):
                for batch in samples.minibatches(config.minibatch_size, run.rng):
                    run.log_update(**agent.learn(batch))

    visits.draw(run.folder / "visits.png")


if __name__ == "__main__":
    launch(train, Config(), PRESETS)
