"""Whole episodes, from the steps of environments that run side by side."""

from rlcourse.parts.transitions import Transition


class EpisodeCollector:
    """Holds each environment's episode until it ends."""

    def __init__(self, environments: int) -> None:
        self.episodes: list[list[Transition]] = [[] for _ in range(environments)]

    def extend(self, transitions: list[Transition]) -> list[list[Transition]]:
        """Add one step to each episode. Return those that it ends."""
        finished = []
        for i, transition in enumerate(transitions):
            self.episodes[i].append(transition)
            if transition.terminated or transition.truncated:
                finished.append(self.episodes[i])
                self.episodes[i] = []
        return finished
