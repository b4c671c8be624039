"""q(z | s): a guess at the skill from the state alone, and the reward for being guessed."""

import math

from torch import Tensor, nn

from rlcourse.parts.layers import hidden_layers


class Discriminator(nn.Module):
    def __init__(self, features: int, skills: int, hidden: tuple[int, ...]) -> None:
        super().__init__()
        self.skills = skills
        sizes = (features - skills, *hidden)
        self.body, self.head = hidden_layers(sizes), nn.Linear(sizes[-1], skills)

    def forward(self, observation: Tensor) -> Tensor:
        """A logit for each skill. It must not peek at the one-hot skill that ends each row."""
        return self.head(self.body(observation[:, : -self.skills]))

    def log_prob(self, observation: Tensor) -> Tensor:
        """log q(z | s) of the skill that each row really has, shape (batch,).

        q = softmax(self(observation)),  and z is one-hot in the last `self.skills` columns
        """
        return (self(observation).log_softmax(1) * observation[:, -self.skills :]).sum(1)


def diversity_reward(log_prob: Tensor, skills: int) -> Tensor:
    """Positive where the discriminator beats chance. No gradient flows through it.

    r = log q(z | s') - log p(z),  with p(z) = 1 / skills                              equation 3
    """
    return log_prob.detach() + math.log(skills)
