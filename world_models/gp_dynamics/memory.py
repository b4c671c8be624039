"""Every real step, as a regression problem: from a state and an action to what followed."""

import numpy as np

from rlcourse import ram
from rlcourse.parts.transitions import Transition


def spread_out(inputs: np.ndarray, count: int) -> np.ndarray:
    """`count` rows that cover the inputs evenly. A GP's cost grows with the cube of its rows.

    Take the newest row, and then again and again the row that is farthest from all those taken.
    """
    chosen, distance = [len(inputs) - 1], np.full(len(inputs), np.inf)
    while len(chosen) < count:
        distance = np.minimum(distance, np.square(inputs - inputs[chosen[-1]]).sum(1))
        chosen.append(int(distance.argmax()))
    return np.array(chosen)


class Dataset:
    def __init__(self, capacity: int, features: int, actions: int) -> None:
        self.inputs = ram.zeros((capacity, features + actions), np.float32, "steps")
        self.outputs = ram.zeros((capacity, features + 2), np.float32, "steps")
        self.features, self.size = features, 0

    def add(self, step: Transition) -> None:
        """Write row `self.size`, and count it. Away from its data a GP predicts the mean, so it
        learns the change of state: then what it does not know stays much where it is.

        input = [s, a];  output = [s' - s, r, terminated]
        """
        change = step.next_observation - step.observation
        self.inputs[self.size] = np.r_[step.observation, step.action]
        self.outputs[self.size] = np.r_[change, step.reward, step.terminated]
        self.size += 1

    def states(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return self.inputs[rng.integers(self.size, size=count), : self.features]
