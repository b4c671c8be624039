"""q(z | s): a classifier of the skill from the state alone, and the intrinsic reward from it."""

import math

from torch import Tensor, nn

from rlcourse.parts.layers import hidden_layers


class Discriminator(nn.Module):
    def __init__(self, features: int, skills: int, hidden: tuple[int, ...]) -> None:
        super().__init__()
        self.skills = skills
        sizes = (features - skills, *hidden)
        self.body = hidden_layers(sizes)
        self.head = nn.Linear(sizes[-1], skills)

    def forward(self, observation: Tensor) -> Tensor:
        """A logit for each skill. It must not see the one-hot skill that ends each row."""
        state = observation[:, : -self.skills]
        return self.head(self.body(state))

    def log_prob(self, observation: Tensor) -> Tensor:
        """log q(z | s) of the skill that each row really has, shape (batch,).

        q = softmax(self(observation)),  and z is one-hot in the last `self.skills` columns
        """
        skill = observation[:, -self.skills :]
        log_probs = self(observation).log_softmax(1)  # (batch, skills)
        return (log_probs * skill).sum(1)


def diversity_reward(log_prob: Tensor, skills: int) -> Tensor:
    """The intrinsic reward, positive where the discriminator beats chance. It has no gradient.

    r = log q(z | s') - log p(z),  with p(z) = 1 / skills                              equation 3
    """
    return log_prob.detach() + math.log(skills)
