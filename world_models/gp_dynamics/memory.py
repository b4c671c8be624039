"""Every real step, as a regression problem: from a state and an action to what followed."""

import numpy as np

from rlcourse import ram
from rlcourse.parts.transitions import Transition


def farthest_points(inputs: np.ndarray, count: int) -> np.ndarray:
    """`count` rows that cover the inputs evenly. A GP's cost grows with the cube of its rows.

    Take the newest row, and then again and again the row that is farthest from all those taken.
    """
    chosen = [len(inputs) - 1]
    to_nearest = np.full(len(inputs), np.inf)  # each row's squared distance to those chosen
    while len(chosen) < count:
        to_latest = np.square(inputs - inputs[chosen[-1]]).sum(1)
        to_nearest = np.minimum(to_nearest, to_latest)
        chosen.append(int(to_nearest.argmax()))
    return np.array(chosen)


class Dataset:
    def __init__(self, capacity: int, features: int, actions: int) -> None:
        self.inputs = ram.zeros((capacity, features + actions), np.float32, "steps")
        self.outputs = ram.zeros((capacity, features + 2), np.float32, "steps")
        self.features = features
        self.size = 0

    def add(self, step: Transition) -> None:
        """Write row `self.size`, and count it. Away from its data a GP predicts the mean, so it
        learns the change of state: then what it does not know stays much where it is.

        input = [s, a];  output = [s' - s, r, terminated]
        """
        change = step.next_observation - step.observation
        self.inputs[self.size] = np.concatenate([step.observation, step.action])
        self.outputs[self.size] = np.concatenate([change, [step.reward, step.terminated]])
        self.size += 1

    def states(self, count: int, rng: np.random.Generator) -> np.ndarray:
        rows = rng.integers(self.size, size=count)
        return self.inputs[rows, : self.features]
