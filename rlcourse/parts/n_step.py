# Synced copy of DQN/dqn/n_step.py; edit that file.
"""n-step transitions: a reward reaches the states n steps before it in one update."""

from rlcourse.parts.transitions import Transition


def join(steps: list[Transition], gamma: float) -> Transition:
    """Make one transition of k consecutive ones. It starts as the first and ends as the last.

    reward = r_0 + gamma r_1 + ... + gamma^(k-1) r_(k-1);  steps = k
    """
    first, last = steps[0], steps[-1]
    reward = sum(gamma**k * step.reward for k, step in enumerate(steps))
    ending = last.next_observation, last.terminated, last.truncated
    return Transition(first.observation, first.action, reward, *ending, len(steps))


class NStepWindow:
    """The latest steps of one environment, waiting for the rewards that follow them."""

    def __init__(self, n: int, gamma: float) -> None:
        self.n = n
        self.gamma = gamma
        self.waiting: list[Transition] = []

    def push(self, step: Transition) -> list[Transition]:
        """Add a step to `self.waiting` and return the transitions that it completes.

        The oldest step is complete once n are waiting. When the episode ends, for either reason,
        they all are, each with the steps that remain after it.
        """
        self.waiting.append(step)
        episode_over = step.terminated or step.truncated
        complete = []
        while len(self.waiting) == self.n or (episode_over and self.waiting):
            complete.append(join(self.waiting, self.gamma))
            self.waiting.pop(0)
        return complete
