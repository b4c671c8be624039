"""Random play before training, to measure the task's units. The agent learns nothing from it."""

from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from rlcourse.envs import stepping
from rlcourse.envs.adapter import Env
from rlcourse.envs.playing import RandomAgent
from rlcourse.envs.units import Units
from rlcourse.settings import Settings

MOST_STEPS, FEWEST_STEPS = 2_000, 200  # and between those, a tenth of the run
FEWEST_EPISODES = 10  # longer ones are cut, so that several starts are seen
MOST_NUMBERS = 10**7  # of observations that are kept
HOLD = 0.9  # in every other episode, the chance of repeating an action, which gets further


def measure(settings: Settings, units: Units, rewards_only: bool = False) -> None:
    """The seeds are fixed, so that all the seeds of an experiment share their units."""
    alone = replace(settings, num_envs=1, workers=min(1, settings.workers))
    env = Env(alone)
    with closing(stepping.make(alone, env)) as pool:
        rows, rewards = _play(pool, env, min(MOST_STEPS, max(FEWEST_STEPS, settings.steps // 10)))
    if not (env.goals and env.goals.reward_size):
        units.measure_rewards(rewards)
    rows = rows[np.isfinite(rows).reshape(len(rows), -1).all(1)]  # training stops at a NaN itself
    if rewards_only or rows.dtype == np.uint8 or not len(rows):
        return
    if rows.ndim > 2:
        units.measure_image(rows)
        return
    units.measure_features(rows, env.features.kept(rows))
    if env.goals:
        units.measure_goals(rows, env.goals.achieved, env.goals.desired)


def _play(pool: stepping.Pool, env: Env, steps: int) -> tuple[np.ndarray, list[Any]]:
    rng, agent = np.random.default_rng(0), RandomAgent(env.action_space, 0)
    rows: list[Any] = []
    rewards: list[Any] = []
    episode = 0
    while len(rewards) < steps:
        rows.append(pool.start(0, episode))
        action = None
        for _ in range(steps // FEWEST_EPISODES):
            mask = pool.action_masks()
            if action is None or mask is not None or rng.random() > HOLD * (episode % 2):
                action = agent.act(np.zeros(1), mask)
            (observation,), (reward,), _, _, over = pool.step(action)
            rewards.append(reward)
            if len(rows) * observation.size < MOST_NUMBERS:
                rows.append(observation)
            if over:
                break
        episode += 1
    return np.array(rows), rewards
