"""Random play before training, to measure the task's units. The agent learns nothing from it."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from rlcourse.envs import stepping
from rlcourse.envs.adapter import Env
from rlcourse.envs.playing import RandomAgent
from rlcourse.envs.units import Units
from rlcourse.settings import Settings

MOST_STEPS, FEWEST_STEPS = 2_000, 200  # and between those, a tenth of the run
FEWEST_EPISODES = 10  # longer ones are cut, so that several starts are seen
LONGEST_EPISODE = 2_000  # that is played to see an ending
FAR_OFF = 10  # times
MOST_NUMBERS = 10**7  # of observations that are kept
HOLD = 0.9  # in every other episode, the chance of repeating an action, which gets further


def measure(settings: Settings, units: Units) -> None:
    rows, env = _measure_rewards(settings, units)
    rows = rows[np.isfinite(rows).reshape(len(rows), -1).all(1)]  # training stops at a NaN itself
    if rows.dtype == np.uint8 or not len(rows):
        return
    if rows.ndim > 2:
        units.measure_image(rows)
        return
    units.measure_features(rows, env.features.kept(rows))
    if env.goals:
        units.measure_goals(rows, env.goals.achieved, env.goals.desired)


def adapt(settings: Settings, units: Units) -> None:
    """For a trained agent on a new task. Its values keep their unit unless that is far off."""
    if settings.goals and settings.units == "keep":  # its values' bounds are in the raw units
        return
    found = Units()
    _measure_rewards(settings, found)
    size, old = found.reward_size, units.reward_size
    if settings.goals or (size and not old / FAR_OFF <= size <= old * FAR_OFF):
        units.set_reward_size(size)


def _measure_rewards(settings: Settings, units: Units) -> tuple[np.ndarray, Env]:
    """Also return the observations. The seeds are fixed, so an experiment's runs share units."""
    alone = replace(settings, num_envs=1, workers=min(1, settings.workers))
    env, steps = Env(alone), min(MOST_STEPS, max(FEWEST_STEPS, settings.steps // 10))
    rng, agent = np.random.default_rng(0), RandomAgent(env.action_space, 0)
    rows: list[Any] = []
    rewards: list[Any] = []
    with closing(stepping.make(alone, env)) as pool:
        seed, any_ended = 0, False
        while len(rewards) < steps:
            episode = _episode(pool, agent, rng, seed)
            for observation, reward, over in islice(episode, 1 + steps // FEWEST_EPISODES):
                rows += [observation] * (len(rows) * observation.size < MOST_NUMBERS)
                rewards += [] if reward is None else [reward]
                any_ended |= over
            seed += 1
        if not any_ended:  # an ending may pay far more than any step
            whole = islice(_episode(pool, agent, rng, 0), 1, min(settings.steps, LONGEST_EPISODE))
            rewards += [reward for _, reward, _ in whole]
    if env.goals and env.goals.reward_size:
        units.set_reward_size(env.goals.reward_size)
    else:
        units.measure_rewards(rewards)
    return np.array(rows), env


def _episode(
    pool: stepping.Pool, agent: RandomAgent, rng: np.random.Generator, seed: int
) -> Iterator[tuple[Any, Any, bool]]:
    """Each observation, the reward that came with it, and whether it is the last."""
    yield pool.start(0, seed), None, False
    action, over = None, False
    while not over:
        mask = pool.action_masks()
        if action is None or mask is not None or rng.random() > HOLD * (seed % 2):
            action = agent.act(np.zeros(1), mask)
        (observation,), (reward,), _, _, scores = pool.step(action)
        yield observation, reward, (over := bool(scores))
