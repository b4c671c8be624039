"""Proximal policy optimisation: learn from each rollout many times, but never far."""

from rlcourse import Run, launch
from rlcourse.parts.rollout import Rollout
from rlcourse.parts.schedules import SCHEDULES, set_learning_rate

from agent import Agent
from config import PRESETS, Config
from memory import minibatches
from normalizer import RewardScaler
from picture import draw_steps


def train(config: Config, run: Run) -> None:
    envs = run.make_envs()
    agent = Agent(envs.observation_space, envs.action_space, config, run.rng)
    rollout = Rollout(config.rollout, config.num_envs, envs.observation_space, envs.action_space)
    scaler = RewardScaler(config.num_envs, config.gamma)
    run.track(agent=agent, rollout=rollout, scaler=scaler)  # saved, restored and evaluated for us

    for step in run.steps():
        rollout.add(envs.step_all(agent.explore(envs.observation)))
        if rollout.full:
            raw = rollout.columns
            if config.normalize:
                raw.reward[:] = scaler.scale(raw.reward, raw.terminated | raw.truncated)
            samples = agent.prepare(rollout.take())

            set_learning_rate(
                agent.optimizer, SCHEDULES[config.schedule](config.lr, 0.0, step / config.steps)
            )
            for _ in range(config.epochs):
                for batch in minibatches(samples, config.minibatch_size, run.rng):
                    run.log_update(**agent.learn(batch))
            if agent.normalizer:  # only now: the old policy saw the old statistics
                agent.normalizer.observe(raw.observation.reshape(len(samples.action), -1))

    draw_steps(run)


if __name__ == "__main__":
    launch(train, Config(), PRESETS)
