"""The agent of a run's best evaluation, kept beside the one that goes on learning."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from torch import nn

from rlcourse.storage import constants, state
from rlcourse.training.answers import Answers


class BestAgent:
    def __init__(self, agent: Any, ask: Callable[[], Answers]) -> None:
        self._agent, self._ask = agent, ask
        self._initial = constants.initial_values(agent)
        self.record: dict[str, Any] = {}  # step, score, agent and answers, as a checkpoint has them

    def consider(self, step: int, score: float) -> None:
        """Keep the agent as it is now, unless an earlier one scored more."""
        if not self.record or score >= self.record["score"]:
            learned = constants.without(self._initial, self._weights())
            self.record = {"step": step, "score": score, "agent": learned, "answers": self._ask()}

    @contextmanager
    def swapped_in(self) -> Iterator[None]:
        """For a while, give the run's agent the best one's weights."""
        last, networks = self._weights(), state.find(self._agent, nn.Module)
        state.restore(self._agent, self._initial, state.TRAINING_ONLY)
        state.restore(self._agent, self.record["agent"], state.TRAINING_ONLY, networks)
        yield
        state.restore(self._agent, last, networks=networks)

    def ask_again(self) -> None:
        """For a run that goes on with changed code."""
        if self.record:
            with self.swapped_in():
                self.record["answers"] = self._ask()

    def _weights(self) -> Any:
        return copy.deepcopy(state.capture(self._agent, leave_out=state.TRAINING_ONLY))
