"""Proximal policy optimisation: several epochs on each rollout, with a clipped objective."""

import numpy as np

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
    masks: list[np.ndarray] = []  # the legal actions at each step of the rollout
    run.track(agent=agent, rollout=rollout, scaler=scaler, masks=masks)  # saved and restored for us
    schedule = SCHEDULES[config.schedule]

    for step in run.steps():
        action_mask = envs.action_mask  # None, in a task where every action is legal
        if action_mask is not None:
            masks.append(action_mask)
        rollout.add(envs.step_all(agent.explore(envs.observation, action_mask)))
        if rollout.full:
            if config.normalize:
                raw = rollout.columns
                raw.reward[:] = scaler.scale(raw.reward, raw.terminated | raw.truncated)
            collected = rollout.take()
            samples = agent.prepare(collected, masks)
            masks.clear()

            set_learning_rate(agent.optimizer, schedule(config.lr, 0.0, step / config.steps))
            for _ in range(config.epochs):
                for batch in minibatches(samples, config.minibatch_size, run.rng):
                    run.log_update(**agent.learn(batch))

            if agent.normalizer is not None:  # only now: the old policy saw the old statistics
                agent.normalizer.observe(collected.observation.flatten(0, 1).numpy())

    draw_steps(run)


if __name__ == "__main__":
    launch(train, Config(), PRESETS)
