"""A trained agent that takes the environment's observations and gives the environment's actions."""

import copy
from contextlib import closing
from typing import Any

import gymnasium as gym
import numpy as np

from rlcourse.deployment.environment import AsScored, constant_reward
from rlcourse.deployment.observations import Misfit, conformed
from rlcourse.deployment.preprocessing import Preprocessing, detach, split
from rlcourse.envs.actions import MASK, flat_mask
from rlcourse.envs.adapter import Env
from rlcourse.envs.units import Units
from rlcourse.errors import UserError, note
from rlcourse.fast.mode import Mode
from rlcourse.settings import Settings
from rlcourse.training.api import process_left_as_found
from rlcourse.training.importing import LessonModules

REWARD = gym.spaces.Box(-np.inf, np.inf, ())


class Policy:
    """`action = policy(observation)`, with `policy.reset()` before each episode."""

    def __init__(
        self, agent: Any, settings: Settings, units: Units, modules: LessonModules
    ) -> None:
        self.agent, self.settings, self.modules = agent, settings, modules
        self.adapter = Env(settings, units=units)
        with closing(self.adapter.bare):
            if settings.reads_masks:
                self.adapter.reset(seed=0)
            plain = split(self.adapter)[1]
            detached = detach(self.adapter, settings.steps_per_action)
            self.preprocessing = detached or Preprocessing([], self.adapter.gym)
            self.keywords = dict(self.preprocessing.keywords)  # each one's space and default
            if self.preprocessing.reads_reward:
                self.keywords["reward"] = REWARD, constant_reward(plain)
        mask = self.adapter.action_mask
        parts = getattr(self.adapter.raw_space, "spaces", ())
        self.observes_mask = mask is not None and isinstance(parts, dict) and MASK in parts
        if mask is not None and not self.observes_mask:
            self.keywords[MASK] = gym.spaces.MultiBinary(len(mask)), np.ones(len(mask), np.int8)
        self._has_missed_mask = False
        self.needs_make_env = detached is None
        self.repeat = settings.steps_per_action if detached else 1  # calls for each decision
        self.observation_space = self.preprocessing.relay.observation_space
        self.action_space = self.adapter.raw_actions
        if self.needs_make_env and self.observation_space.shape == plain.observation_space.shape:
            note("this policy's wrappers need the environment itself: use env = policy.make_env()")
        self._mode = Mode()
        self.reset()

    def __repr__(self) -> str:
        return f"Policy({self.modules.folder.name} on {self.settings.env})"

    def reset(self) -> None:
        """Forget the episode so far."""
        self._calls = 0
        self._action: Any = None
        self._state = self.agent.initial_state(1) if hasattr(self.agent, "initial_state") else None

    def __call__(
        self, observation: Any, *, reward: Any = None, sample: bool = False, **chosen: Any
    ) -> Any:
        """The action for one observation. `reward` is the last step's, for a policy that reads it.

        With `sample`, a stochastic policy draws its action, as in training. One that was trained
        with action masks takes `action_mask`.
        """
        if sample and not self.settings.stochastic:
            raise UserError("sample=True needs a stochastic policy, and this one is deterministic")
        observation, chosen = self._observation(observation), self._keywords(chosen, reward)
        if self._calls % self.repeat == 0:
            reward, masks = (
                chosen.pop("reward", None),
                [chosen.pop(MASK) > 0] if MASK in chosen else [],
            )
            if self.observes_mask:
                masks = [flat_mask(observation[MASK], self.action_space, MASK)]
            if self._calls:
                view = self.preprocessing.advance(observation, self._action, reward, chosen)
            else:
                view = self.preprocessing.start(observation, chosen)
            self._action = self.adapter.raw_action(self._decide(self.inputs(view), masks, sample))
        self._calls += 1
        return copy.copy(self._action)

    def make_env(self, render_mode: str | None = None) -> gym.Env:
        """A new environment with the run's arguments, whose observations this policy takes."""
        with self.modules.imported(), process_left_as_found():
            env = Env(self.settings, render_mode)
        return AsScored(env) if self.needs_make_env else split(env)[1]

    def inputs(self, view: Any) -> Any:
        """What the agent is shown, for an observation that has passed the lesson's wrappers."""
        return self.adapter.units.observation(self.adapter.observe(view))

    def _decide(self, inputs: np.ndarray, masks: list[np.ndarray], sample: bool) -> Any:
        act = self.agent.explore if sample else self.agent.act
        with self._mode.applied():
            if self._state is None:
                actions = act(inputs[None], *(mask[None] for mask in masks))
            else:
                actions, self._state[:] = act(inputs[None], self._state)
        return actions.tolist()[0]

    def _observation(self, observation: Any) -> Any:
        try:
            return conformed(self.observation_space, observation, "the observation")
        except Misfit as misfit:
            advice = (
                f"This policy sees {self.settings.env} through wrappers that need the environment"
                " itself: use env = policy.make_env()."
                if self.needs_make_env
                else f"The policy takes one at a time, from {self.settings.env} as"
                " policy.make_env() makes it."
            )
            raise UserError(f"{misfit}. {advice}") from None

    def _keywords(self, given: dict[str, Any], reward: Any) -> dict[str, Any]:
        for name in given.keys() - self.keywords.keys():
            known = ", ".join(dict.fromkeys([*self.keywords, "reward", "sample"]))
            raise UserError(f"this policy has no keyword {name!r}. It takes {known}.")
        given = given | {"reward": reward if self._calls else 0.0}  # the first step follows none
        if given.get(MASK) is not None:
            given[MASK] = flat_mask(given[MASK], self.action_space, MASK)
        elif MASK in self.keywords and not self._has_missed_mask:
            self._has_missed_mask = True
            note(f'with no mask, any action counts as legal. Pass {MASK}=info["{MASK}"].')
        values = {}
        for name, (space, default) in self.keywords.items():
            value = default if given.get(name) is None else given[name]
            if value is None:
                raise UserError(
                    f"this policy reads the last reward, which varies in {self.settings.env}."
                    " Call policy(observation, reward=reward)."
                )
            try:
                values[name] = conformed(space, value, name)
            except Misfit as misfit:
                raise UserError(str(misfit)) from None
        return values
