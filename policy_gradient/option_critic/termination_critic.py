"""The termination critic (Harutyunyan et al. 2019): a model of where each option terminates.

States are numbered, and the model is a table. The objective is a low entropy of the final state.
"""

import numpy as np

from rlcourse import ram

from memory import OptionRollout

MODEL_LR = 0.1
MARGINAL_LR = 0.01
FLOOR = 1e-3  # keeps the log of a probability finite


def is_one_hot(observation: np.ndarray) -> bool:
    """Whether each row has a single 1 among zeros, and so stands for a numbered state."""
    one_entry = np.count_nonzero(observation, axis=1) == 1
    return bool(np.all(one_entry & (observation.max(1) == 1)))


class TerminationCritic:
    def __init__(self, options: int, states: int) -> None:
        # The option transition model P(f | x): the probability that, from x, it terminates in f.
        self.model = ram.zeros((options, states, states), np.float32, "options")
        self.model[:] = 1 / states
        # The marginal P_mu(f): the same, averaged over the states that the option starts in.
        self.marginal = np.full((options, states), 1 / states, np.float32)

    def td_target(self, option: np.ndarray, state: np.ndarray, beta: np.ndarray) -> np.ndarray:
        """The distribution of each option's final state f, on arrival in `state`: (rows, states).

        beta * [f is this state] + (1 - beta) * P(f | this state)
        """
        final = (1 - beta[:, None]) * self.model[option, state]
        final[np.arange(len(state)), state] += beta
        return final

    def learn(
        self, option: np.ndarray, state: np.ndarray, began: np.ndarray, target: np.ndarray
    ) -> None:
        """Move P(. | x) towards its TD target, and P_mu towards P(. | x) where an option began."""
        td_error = target - self.model[option, state]
        self.model[option, state] += MODEL_LR * td_error
        for new_option, start in zip(option[began], state[began], strict=True):
            error = self.model[new_option, start] - self.marginal[new_option]
            self.marginal[new_option] += MARGINAL_LR * error

    def advantage(self, option: np.ndarray, state: np.ndarray, final: np.ndarray) -> np.ndarray:
        """How much terminating in x = `state` makes each row's option more predictable: (rows,).

        log P_mu(x) - the expectation of log P_mu(f),  where `final` holds each f's probability
        Add FLOOR to P_mu before taking its log.
        """
        log_marginal = np.log(self.marginal + FLOOR)
        log_prob_here = log_marginal[option, state]
        expected_log_prob = (final * log_marginal[option]).sum(1)
        return log_prob_here - expected_log_prob

    def learn_from(self, rollout: OptionRollout, beta: np.ndarray) -> np.ndarray:
        """Learn from a rollout, and return the `advantage` of terminating after each step.

        `beta` is (time, environments), in each step's next state. The result is (steps,).
        """
        state = rollout.columns.observation.argmax(2)  # from one-hot to a number
        next_state = rollout.columns.next_observation.argmax(2)
        targets = []
        for t in range(rollout.length):  # in turn, or a state's last visit would overwrite the rest
            target = self.td_target(rollout.option[t], next_state[t], beta[t])
            self.learn(rollout.option[t], state[t], rollout.began[t], target)
            targets.append(target)
        return self.advantage(rollout.option.ravel(), next_state.ravel(), np.concatenate(targets))
