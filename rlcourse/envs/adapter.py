"""One environment as a lesson sees it: vectors or channel-first images in, and actions from 0 or
scaled to [-1, 1]. Its numbers are still the environment's own: whoever hands them to an agent
puts them in `units` first."""

from contextlib import ExitStack
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from rlcourse.envs import registry
from rlcourse.envs.actions import Actions, read_mask
from rlcourse.envs.features import Features
from rlcourse.envs.goals import Goals
from rlcourse.envs.units import Units
from rlcourse.errors import UserError
from rlcourse.settings import Settings


class Env:
    def __init__(
        self, settings: Settings, render_mode: str | None = None, units: Units | None = None
    ) -> None:
        self.name, self.units = settings.env, units or Units()
        self.bare = bare = registry.make(settings, render_mode)
        with ExitStack() as if_refused:
            if_refused.callback(bare.close)
            self._vector_rewards = _has_vector_rewards(bare, settings)
            self.scorekeeper = Scorekeeper(bare)
            self.gym = settings.wrap(bare if self._vector_rewards else self.scorekeeper)
            self.wrapped = self.gym is not self.scorekeeper
            self.gym = self.gym if self.wrapped else bare
            self.raw_space, self.raw_actions = self.gym.observation_space, self.gym.action_space
            self.goals = (
                Goals(self.gym, settings.env, settings.units == "measure")
                if settings.goals
                else None
            )
            if isinstance(self.raw_space, spaces.Dict) and self.goals:
                self.raw_space = spaces.Dict([(x, self.raw_space[x]) for x in self.goals.parts])
            self.features = Features(self.raw_space, settings, self.gym)
            if self.goals:
                self.features.make_room(self.goals.info.stop - self.goals.info.start)
            actions = Actions(self.raw_actions, settings)
            if_refused.pop_all()
        self.observation_space, self.observe = self.features.space, self.features.observe
        self.action_space, self.raw_action = actions.space, actions.raw
        has_own_limit = registry.spec_of(settings.env).max_episode_steps
        # The number of actions after which --episode-limit ends an episode.
        self.cut_at = (
            None if has_own_limit else -(-settings.episode_limit // settings.steps_per_action)
        )
        self._reads_masks = settings.reads_masks
        self.action_mask: np.ndarray | None = None  # for the next action, true where it is legal
        self.score = 0.0  # of the episode: its raw return so far or, with goals, its success
        self.steps = 0  # of the episode
        self.over = False  # the episode is, and the next call must be `reset`

    def describe_spaces(self) -> str:
        """What two tasks must share for one agent to play both: all but their bounds."""
        return f"observations {_outline(self.raw_space)} and actions {_outline(self.raw_actions)}"

    def close(self) -> None:
        self.gym.close()

    def reset(self, seed: int) -> np.ndarray:
        self.score = self.scorekeeper.total = 0.0
        self.steps, self.over = 0, False
        raw, info = self.gym.reset(seed=seed)
        if self._reads_masks:
            self.action_mask = read_mask(self.gym, raw, info, self.name)
            self._reads_masks = self.action_mask is not None
        return self.observe(raw)

    def step(self, action: Any) -> tuple[np.ndarray, Any, bool, bool]:
        """A wrapper's info["life_lost"] is `terminated` for the learner, while the game goes on."""
        raw, reward, terminated, truncated, info = self.gym.step(self.raw_action(action))
        observation = self.observe(raw)
        self.steps += 1
        self.over = bool(terminated or truncated)
        if self._reads_masks and not self.over:
            self.action_mask = read_mask(self.gym, raw, info, self.name, required=True)
        if self._vector_rewards:
            self.score += info["utility"]
            return observation, np.array(reward, np.float32), bool(terminated), bool(truncated)
        if self.goals:
            observation[self.goals.info] = self.goals.info_row(raw, info)
            if self.over:
                success = info.get("is_success", info.get("success"))
                self.score = float(
                    self.goals.reached_in(observation) if success is None else success
                )
        else:
            self.score = self.scorekeeper.total if self.wrapped else self.score + float(reward)
        if self.wrapped:
            terminated = terminated or info.get("life_lost")
        return observation, float(reward), bool(terminated), bool(truncated)


class Scorekeeper(gym.Wrapper):
    """Adds up the rewards beneath a lesson's wrappers, which may clip or shape them."""

    total = 0.0

    def step(self, action: Any) -> Any:
        outcome = self.env.step(action)
        self.total += float(outcome[1])
        return outcome


def _has_vector_rewards(env: gym.Env, settings: Settings) -> bool:
    has = env.has_wrapper_attr("reward_space")
    if has and not settings.vector_rewards:
        raise UserError(f"{settings.env} has a vector for a reward. Use DQN/multi_objective.")
    if settings.vector_rewards and not has:
        raise UserError(
            f"this lesson needs vectors for rewards, and {settings.env} has no `reward_space`."
            " Try an environment of MO-Gymnasium, such as fruit-tree-v0."
        )
    return has


def _outline(space: gym.Space) -> str:
    if isinstance(space, spaces.Dict):
        return f"Dict({', '.join(f'{key}: {_outline(part)}' for key, part in space.items())})"
    if isinstance(space, spaces.Tuple):
        return f"Tuple({', '.join(map(_outline, space))})"
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        sizes = space.n if isinstance(space, spaces.Discrete) else space.nvec.tolist()
        return f"{'Multi' * isinstance(space, spaces.MultiDiscrete)}Discrete({sizes})"
    return f"{type(space).__name__}{space.shape}"
