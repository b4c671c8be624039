"""The settings and presets. Each field of `Config` is also a command-line flag."""

from dataclasses import dataclass, replace
from typing import Any, Self

from rlcourse.settings import Count, Few, Fraction, NonNegative, Positive, Settings, Workload

from fork import FORK
from rooms import EAST_DOORWAY, FAR_CORNER, ROOMS


@dataclass(frozen=True)
class Config(Settings):
    """General settings, which --env starts from. What suits only one task is in its preset."""

    fixed_evaluation_seeds = True

    env: str = ROOMS
    """A Gymnasium id, or module:Id for an environment of your own."""
    steps: Count = 200_000
    """Environment steps, summed over environments."""
    num_envs: Few = 16
    """Environments stepped side by side."""
    moved: bool = True
    """Half-way, move the goal from the east doorway to the far corner of the room below it."""
    options: Few = 4
    """How many options to learn."""
    deliberation_cost: NonNegative = 0.02
    """The deliberation cost: what terminating an option costs, in reward."""
    termination_critic: bool = False
    """Train the termination functions to make final states predictable, whatever the reward."""
    epsilon: Fraction = 0.1
    """The exploration rate of the epsilon-greedy policy over options."""
    hidden: tuple[Count, ...] = (64, 64)
    """The sizes of the hidden layers. With none, and one-hot states, each network is a table."""
    lr: Positive = 2e-3
    """The learning rate of the intra-option policies."""
    critic_lr: Positive = 2e-3
    """The learning rate of the critic, the option-value function Q(s, o)."""
    ending_lr: Positive = 2e-3
    """The learning rate of the termination functions."""
    gamma: Fraction = 0.99
    """The discount factor."""
    lam: Fraction = 0.95
    """GAE's lambda."""
    rollout: Count = 32
    """The rollout length: steps of each environment in each update."""
    entropy_weight: NonNegative = 0.01
    """The coefficient of the entropy bonus."""

    def as_baseline(self) -> Self:
        """One option, which is a plain actor-critic."""
        return replace(self, options=1, deliberation_cost=0.0)

    @property
    def goal(self) -> tuple[int, int]:
        return FAR_CORNER if self.moved else EAST_DOORWAY

    @property
    def in_rooms(self) -> bool:
        return self.env.rpartition(":")[2] in (ROOMS, ROOMS.removesuffix("-v0"))

    def env_options(self, spec: Any) -> dict[str, Any]:
        return {"goal": self.goal} if self.in_rooms else {}

    def workload(self) -> Workload:
        steps = self.rollout * self.num_envs
        return Workload(hidden=self.hidden, batch_size=steps, steps_per_update=steps)


IN_ROOMS = Config(
    hidden=(),
    lr=0.05,
    critic_lr=0.01,
    ending_lr=0.01,
    gamma=0.97,
    lam=0.9,
    rollout=8,
    units="keep",
    eval_episodes=30,
    final_episodes=100,
)
PRESETS = {
    "rooms": IN_ROOMS,  # what a bare `python main.py` runs
    "smoke": replace(IN_ROOMS, steps=5_120, evaluations=4, eval_episodes=2, final_episodes=5),
    "termination_critic": replace(
        IN_ROOMS, termination_critic=True, deliberation_cost=0.0, ending_lr=0.03
    ),
    "fork": Config(
        env=FORK,
        steps=240_000,
        deliberation_cost=0.6,
        epsilon=0.2,
        hidden=(),
        lr=0.02,
        critic_lr=0.003,
        ending_lr=0.1,
        gamma=0.97,
        lam=0.9,
        rollout=8,
        units="keep",
        eval_episodes=30,
        final_episodes=100,
    ),
}
