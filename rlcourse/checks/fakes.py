"""Networks, transitions and tasks with known contents, for the checks to hand to a lesson."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from gymnasium.spaces import Box, Dict, Discrete
from torch import Tensor, nn

from rlcourse.checks import require
from rlcourse.envs.goals import PARTS, Goals
from rlcourse.fast.optimizer import Adam
from rlcourse.parts.transitions import Batch, Transition

SPACES: tuple[Box, Discrete] = Box(-np.inf, np.inf, (1,)), Discrete(3)


def table(values: np.ndarray) -> nn.Linear:
    """A network that maps the one-hot observation i to values[i]."""
    network = nn.Linear(values.shape[0], values.shape[1], bias=False)
    network.weight.detach().copy_(torch.as_tensor(values).T)
    return network


def fill(layer: nn.Linear, values: Any) -> None:
    """Make a layer map the one-hot observation i to values[i]."""
    layer.weight.detach().copy_(torch.tensor(values).reshape(layer.in_features, -1).T)
    layer.bias.detach().zero_()


def tensors(case: Mapping[str, Any], *names: str) -> list[Tensor]:
    """The case's entries, in the number types that a lesson would get them in."""
    flags = dict.fromkeys(("terminated", "truncated", "ended"), torch.bool)
    return [torch.tensor(case[name], dtype=flags.get(name, torch.float32)) for name in names]


def give_critics(agent: Any, case: Mapping[str, Any]) -> Batch:
    """Fill an agent's linear critics and their targets, and return the case's batch.

    Each table has an entry for each observation, each next observation, and last the action.
    """
    for name in ("critics", "target_critics"):
        for critic, values in zip(getattr(agent, name), case[name], strict=False):
            fill(critic.head, values)
    action, reward, terminated = tensors(case, "action", "reward", "terminated")
    observation, next_observation = torch.eye(2 * len(reward)).split(len(reward))
    steps = torch.ones_like(reward)
    return Batch(observation, action[:, None], reward, next_observation, terminated, steps)


def give_tables(agent: Any, case: Mapping[str, Any]) -> Batch:
    """Make the agent's Q-networks the case's tables, and return the case's batch.

    The tables have a row for each observation, and below those a row for each next observation.
    """
    agent.online = table(np.vstack([case["online"], case["next_online"]]))
    agent.target = table(np.vstack([case["online"] - 1, case["next_target"]]))
    agent.optimizer = Adam(agent.online.parameters())
    size = len(case["reward"])
    observation, next_observation = torch.eye(2 * size).split(size)
    return Batch(
        observation,
        torch.tensor(case["action"], dtype=torch.int64),
        torch.tensor(case["reward"], dtype=torch.float32),
        next_observation,
        torch.tensor(case["terminated"], dtype=torch.bool),
        torch.tensor(case["steps"], dtype=torch.float32),
    )


def numbered(
    number: int, reward: float = 0.0, terminated: bool = False, truncated: bool = False
) -> Transition:
    """A step from the observation [number] to [number + 1]."""
    observation = np.array([number], np.float32)
    return Transition(observation, number % 3, reward, observation + 1, terminated, truncated)


class Line(gym.Env):
    """The rules of a goal task on a line. Within 0.5 of the goal, the reward is 0 and it ends."""

    observation_space = Dict({part: Box(-1000, 1000, (1,)) for part in PARTS})

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        return dict.fromkeys(PARTS, np.zeros(1, np.float32)), {}

    def compute_reward(self, achieved: np.ndarray, desired: np.ndarray, info: Any) -> np.ndarray:
        return self.compute_terminated(achieved, desired, info) - 1.0

    def compute_terminated(
        self, achieved: np.ndarray, desired: np.ndarray, info: Any
    ) -> np.ndarray:
        return np.abs(achieved - desired)[..., 0] < 0.5


LINE_SPACES: tuple[Box, Box] = Box(-np.inf, np.inf, (3,)), Box(-1, 1, (1,))


def line_goals() -> Goals:
    return Goals(Line(), "the line")


def walk(start: int, steps: int, goal: int = -9) -> list[Transition]:
    """An episode on the line that goes start, start + 1, ... Observations are [x, x, goal]."""
    episode = []
    for x in range(start, start + steps):
        here, there = (np.array([at, at, goal], np.float32) for at in (x, x + 1))
        solved, last = x + 1 == goal, x + 1 == start + steps
        episode.append(
            Transition(here, np.zeros(1), solved - 1.0, there, solved, last and not solved)
        )
    return episode


def require_fresh_noise(draws: list[Tensor]) -> None:
    """Two large draws, each of which should be N(0, 1)."""
    __tracebackhide__ = True
    first, second = draws
    for draw in draws:
        normal = abs(draw.mean()) < 0.2 and abs(draw.std() - 1) < 0.2
        require(normal, "the noise is not N(0, 1)", mean=draw.mean(), std=draw.std())
    require(not torch.equal(first, second), "the same noise is used twice")
