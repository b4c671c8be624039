"""A user's loops, which know only Gymnasium and what docs/python.md says."""

import gymnasium as gym
import numpy as np
import pytest

from rlcourse.envs import Env, episode_seeds, play_episode
from rlcourse.fast.mode import Mode


class FromFile:
    """An ONNX file, called like a policy."""

    def __init__(self, file):
        self.session = pytest.importorskip("onnxruntime").InferenceSession(file)
        self.shapes = {item.name: item.shape for item in self.session.get_inputs()}
        self.names = {*self.shapes, *(x.name for x in self.session.get_overridable_initializers())}

    def reset(self):
        width = self.shapes.get("state", [])[1:]
        self.state = [np.zeros((1, *width), np.float32)] if width else []

    def __call__(self, observation, **keywords):
        feed = dict(self.arrays(observation, "observation"))
        feed |= {name: np.array([value]) for name, value in keywords.items() if name in self.names}
        if "reward" in feed:
            feed["reward"] = feed["reward"].astype(np.float32)
        if self.state:
            feed["state"] = self.state[0]
        action, *self.state = self.session.run(None, feed)
        return action[0, ...] if action.dtype.kind == "f" else action[0]

    def arrays(self, value, name):
        if isinstance(value, dict | tuple):
            for key, part in value.items() if isinstance(value, dict) else enumerate(value):
                is_top_key = name == "observation" and isinstance(key, str)
                yield from self.arrays(part, key if is_top_key else f"{name}.{key}")
        elif not isinstance(value, str):
            yield name, np.array([value])


def watched(env):
    """The list that every action reaching the environment itself is added to."""
    actions, step = [], env.unwrapped.step
    env.unwrapped.step = lambda action: actions.append(np.array(action, float)) or step(action)
    return actions


def final_seeds(settings):
    return episode_seeds(settings, "final", settings.final_episodes)


def play(policy, env, settings, tell_reward=False):
    """The mean score over the run's final episodes, and every action of the first."""
    scores, actions, first = [], watched(env), None
    for seed in final_seeds(settings):
        observation, info = env.reset(seed=seed)
        policy.reset()
        keywords, total, done = {}, 0.0, False
        if hasattr(settings, "skills"):  # drawn as the run drew them
            keywords["skill"] = env.np_random.integers(settings.skills)
        if settings.vector_rewards:
            objectives = np.ones(env.unwrapped.reward_space.shape)
            keywords["weights"] = env.np_random.dirichlet(objectives).astype(np.float32)
        reward = 0.0
        while not done:
            action = policy(observation, **keywords, **({"reward": reward} if tell_reward else {}))
            observation, reward, terminated, truncated, info = env.step(action)
            total, done = total + np.sum(reward), terminated or truncated
        scores.append(info.get("is_success", reward == 0) if settings.goals else total)
        first = first or actions.copy()
    return np.mean(scores), np.array(first)


def actions_in_run(policy):
    """Those of the first final episode, played as a run plays it."""
    with policy.modules.imported():
        env = Env(policy.settings, units=policy.adapter.units)
    actions = watched(env.gym)
    with Mode().applied():
        list(play_episode(env, policy.agent, final_seeds(policy.settings)[0]))
    return np.array(actions)


def plain_env(policy):
    """`gym.make` alone, wherever the docs say that it is enough."""
    settings = policy.settings
    has_options = hasattr(settings, "bits") or hasattr(settings, "goal") or settings.env_kwargs
    if policy.needs_make_env or has_options or settings.env.startswith("PandaP"):
        return policy.make_env()
    return gym.make(settings.env, disable_env_checker=True)
