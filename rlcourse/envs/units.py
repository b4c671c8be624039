"""The units that an agent sees its task in, so that the environment's own make no difference.

They are measured once, on random play before training, and then stay fixed: what is in a replay
buffer never changes its meaning. A feature that has not moved yet, or a reward that has been 0 so
far, reads 0 in any unit. So it can wait, and takes its unit from its first move in training.
"""

from typing import Any

import numpy as np

from rlcourse import ranks
from rlcourse.parts.transitions import Transition

LIMIT = np.float32(5)  # standard deviations. Beyond it a feature grows only as its logarithm.
WIDEST_RANGE = 8  # standard deviations, so that a rare spike is not made huge
# A reward of more than TOO_LARGE units would not be learned, so the unit grows to make it LARGE.
TOO_LARGE, LARGE = 1_000, 100


class Units:
    """Until something is measured, everything passes through unchanged."""

    def __init__(self, typical_reward: float = 1.0) -> None:
        self.typical_reward = typical_reward
        self.reward_size = 1.0  # 0 while no reward has been seen
        self.divisor = 1.0  # of each reward
        self.largest_reward = np.inf  # that needs no new unit
        self.centre: Any = None
        self.stretch: Any = None  # 0 for a feature that has not moved yet
        self.limit: Any = LIMIT
        self._waiting = np.zeros(0, int)  # those features' columns

    def observation(self, raw: Any) -> Any:
        """One observation or rows of them, as the agent sees them. ONNX export traces this."""
        if self.centre is None:
            return raw.astype(np.float32) if raw.dtype == np.float64 else raw
        standard = ((raw - self.centre) * self.stretch).astype(np.float32)
        within = np.minimum(np.maximum(standard, -self.limit), self.limit)
        return within + np.arcsinh(standard - within)

    def reward(self, raw: Any) -> Any:
        return raw / self.divisor

    def rewards(self, raw: Any) -> Any:
        return (
            raw / self.divisor if isinstance(raw, np.ndarray) else [x / self.divisor for x in raw]
        )

    def transition(self, raw: Transition) -> Transition:
        return raw._replace(
            observation=self.observation(raw.observation),
            reward=self.reward(raw.reward),
            next_observation=self.observation(raw.next_observation),
        )

    def measure_rewards(self, rewards: Any) -> None:
        """Their mean size, without the zeros. Nothing is subtracted: that would change the task."""
        sizes = np.abs(np.asarray(rewards, float))
        sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
        self.set_reward_size(float(sizes.mean()) if sizes.size else 0.0)

    def set_reward_size(self, size: float) -> None:
        self.reward_size, self.largest_reward = size, TOO_LARGE * size
        self.divisor = size / self.typical_reward or 1.0

    def notice_rewards(self, rewards: Any) -> None:
        """For a step of training with a reward over `largest_reward`: the first, or a jackpot.

        What a replay buffer holds from before a jackpot is then too large, by up to 1% of it each.
        """
        if not self.reward_size:
            self.measure_rewards(rewards)
        if (largest := float(np.abs(rewards).max())) > self.largest_reward:
            self.set_reward_size(largest / LARGE)

    def measure_features(self, rows: np.ndarray, kept: np.ndarray) -> None:
        """Standardise each column but the `kept` ones. One with two values becomes 0 and 1."""
        if kept.all():
            return
        rows = rows.astype(float)
        low, high = rows.min(0), rows.max(0)
        two_valued = ((rows == low) | (rows == high)).all(0)
        centre = np.where(two_valued, low, rows.mean(0))
        spread = np.maximum(rows.std(0), (high - low) / WIDEST_RANGE)
        spread = np.where(two_valued, high - low, spread)
        self.centre = np.where(kept, 0.0, centre)
        self.stretch = np.where(kept, 1.0, _inverse(spread))
        self.limit = np.where(kept, np.inf, LIMIT).astype(np.float32)
        self._find_waiting()

    def measure_goals(self, rows: np.ndarray, achieved: slice, desired: slice) -> None:
        """Give both goals one unit, which can be undone exactly for the environment to judge them.

        Multiplying by a power of two never rounds, and a round centre keeps whole numbers whole.
        """
        goals = np.concatenate([rows[:, achieved], rows[:, desired]]).astype(float)
        if self.centre is None:
            return
        spread = np.ptp(goals, axis=0) / 2
        spread = np.where(spread > 0, spread, spread.max() or 1.0)
        unit = 2.0 ** np.round(np.log2(spread))
        centre = np.round(goals.mean(0) / unit * 2) * unit / 2
        kept = np.isinf(self.limit[achieved]) & np.isinf(self.limit[desired])
        for part in (achieved, desired):
            self.centre[part] = np.where(kept, 0.0, centre)
            self.stretch[part] = np.where(kept, 1.0, 1 / unit)
            self.limit[part] = np.inf
        self._find_waiting()

    def raw_goals(self, goals: np.ndarray, part: slice) -> np.ndarray:
        return goals if self.centre is None else goals / self.stretch[part] + self.centre[part]

    def measure_image(self, images: np.ndarray) -> None:
        """For numbers that are not bytes: each channel's range becomes [-1, 1]."""
        low, high = (
            f(images, axis=(0, 2, 3))[:, None, None].astype(float) for f in (np.min, np.max)
        )
        self.centre, radius = (low + high) / 2, (high - low) / 2
        self.stretch = 1 / np.where(radius > 0, radius, radius.max() or 1.0)

    def notice_features(self, rows: np.ndarray) -> None:
        """Give a unit to each feature that moves for the first time in these rows of training."""
        if len(columns := self._waiting):
            moved = np.abs(rows[:, columns] - self.centre[columns]).max(0)
            if moved.any():
                self.stretch[columns] = _inverse(moved)
                self._find_waiting()

    def agree_between_ranks(self) -> None:
        """A feature's unit is that of the first rank that has one, and the reward's the largest."""
        sizes, stretches = zip(*ranks.gather((self.reward_size, self.stretch)), strict=True)
        if max(sizes) > self.reward_size:
            self.set_reward_size(max(sizes))
        if self.centre is not None:
            for stretch in reversed(stretches):
                self.stretch = np.where(stretch > 0, stretch, self.stretch)
            self._find_waiting()

    def state_dict(self) -> dict[str, Any]:
        return {
            name: getattr(self, name)
            for name in ("reward_size", "divisor", "largest_reward", "centre", "stretch", "limit")
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.reward_size = float(state["reward_size"])
        self.divisor, self.largest_reward = float(state["divisor"]), float(state["largest_reward"])
        if state["centre"] is not None:
            self.centre, self.stretch = (np.array(state[x], float) for x in ("centre", "stretch"))
            self.limit = np.array(state["limit"], np.float32)
            self._find_waiting()

    def _find_waiting(self) -> None:
        self._waiting = np.flatnonzero(self.stretch == 0)


def _inverse(spread: np.ndarray) -> np.ndarray:
    return np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-30)
