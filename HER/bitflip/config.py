"""The settings and presets. Each field of `Config` is also a command-line flag."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

from gymnasium.envs.registration import EnvSpec

from rlcourse.settings import Count, Few, Fraction, Limit, Positive, Settings, Whole, Workload

import bit_flip  # noqa: F401  (it registers BitFlip-v0)
from hindsight import Strategy


@dataclass(frozen=True)
class Config(Settings):
    """General settings, which --env starts from. What suits only one task is in its preset."""

    goals = True

    env: str = "BitFlip-v0"
    """A goal environment with discrete actions: a Gymnasium id, or module:Id."""
    bits: Few = 32
    """The length of BitFlip-v0's state, and of its episodes."""
    steps: Count = 110_000
    """Environment steps, summed over environments."""
    num_envs: Few = 16
    """The number of parallel environments."""
    strategy: Strategy = "future"
    """The goal selection strategy: where the hindsight goals come from."""
    k: Annotated[int, Limit(0, 1000, "a whole number from 0 to 1,000")] = 8
    """Relabelled copies of each transition."""
    hidden: tuple[Count, ...] = (256,)
    """The sizes of the hidden layers."""
    lr: Positive = 3e-3
    """The initial learning rate. It decays linearly to 0 over the run."""
    gamma: Fraction = 0.98
    """The discount factor."""
    batch_size: Count = 64
    """The batch size: transitions sampled for each update."""
    capacity: Count = 100_000
    """The replay buffer's capacity, in transitions, relabelled copies included."""
    warmup: Whole = 1_000
    """Environment steps before the first update."""
    train_every: Count = 8
    """Environment steps per update."""
    target_every: Count = 200
    """Environment steps between target network updates."""
    epsilon: Fraction = 0.05
    """The exploration rate: the chance of a random action."""

    def as_baseline(self) -> Self:
        """No hindsight: each transition is stored once, with its real goal."""
        return replace(self, k=0)

    def env_options(self, spec: EnvSpec) -> dict[str, Any]:
        return {"bits": self.bits} if spec.id == "BitFlip-v0" else {}

    def workload(self) -> Workload:
        return Workload(
            hidden=self.hidden,
            batch_size=self.batch_size,
            steps_per_update=self.train_every,
            warmup=self.warmup,
            capacity=self.capacity,
        )


BITS32 = Config(units="keep", eval_episodes=20, final_episodes=100)
PRESETS = {
    "bits32": BITS32,  # what a bare `python main.py` runs
    "smoke": replace(BITS32, bits=6, steps=4_000, warmup=200, evaluations=4, final_episodes=10),
    "bits50": replace(BITS32, bits=50, steps=340_000, lr=2e-3, train_every=6),
}
