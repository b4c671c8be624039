"""The settings and presets. Each field of `Config` is also a command-line flag."""

from dataclasses import dataclass, replace
from typing import Self

from rlcourse.settings import Count, Fraction, Positive, Settings, Whole, Workload


@dataclass(frozen=True)
class Config(Settings):
    """General settings, which --env starts from. What suits only one task is in its preset."""

    steps: Count = 100_000
    """Environment steps, summed over environments."""
    hidden: tuple[Count, ...] = (64, 64)
    """The sizes of the hidden layers."""
    lr: Positive = 2e-3
    """The initial learning rate. It decays linearly to 0 over the run."""
    error_clip: Positive = 100.0
    """The Huber loss's delta: the gradient clips TD errors to this size. The papers use 1."""
    gamma: Fraction = 0.995
    """The discount factor."""
    batch_size: Count = 128
    """The batch size: transitions sampled for each update."""
    capacity: Count = 100_000
    """The replay buffer's capacity, in transitions."""
    warmup: Whole = 1_000
    """Environment steps before the first update."""
    train_every: Count = 2
    """Environment steps per update."""
    target_every: Count = 200
    """Environment steps between target network updates."""
    epsilon_end: Fraction = 0.05
    """The final exploration rate. Epsilon, the chance of a random action, decays to it from 1."""
    epsilon_steps: Count | None = None
    """Environment steps over which epsilon decays. With None, a tenth of the run."""
    double: bool = True
    """Double DQN: the online network chooses the next action and the target network values it."""
    dueling: bool = True
    """Dueling DQN: separate heads for the state value and the action advantages."""
    n_step: Count = 3
    """n-step returns: the rewards in a TD target before it bootstraps from the target network."""

    def as_baseline(self) -> Self:
        """No replay and no target network: learn from the newest steps, with the newest weights."""
        newest = max(self.train_every, self.num_envs)
        return replace(self, capacity=newest, batch_size=newest, target_every=1)

    def fitted(self, time_limit: int | None) -> Self:
        """Values travel back a few steps a sync. A long run of short episodes can sync less."""
        if time_limit is None or self.steps < 150_000:
            return self
        return replace(self, target_every=min(max(self.steps // time_limit, 200), 1_000))

    @property
    def decay_steps(self) -> float:
        return self.epsilon_steps or self.steps / 10

    def workload(self) -> Workload:
        return Workload(
            hidden=self.hidden,
            batch_size=self.batch_size,
            steps_per_update=self.train_every,
            warmup=self.warmup,
            capacity=self.capacity,
        )


CARTPOLE = Config(
    steps=50_000,
    gamma=0.99,
    capacity=50_000,
    target_every=100,
    epsilon_steps=10_000,
    double=False,
    dueling=False,
    n_step=1,
    units="keep",
    eval_episodes=10,
    final_episodes=100,
)
PRESETS = {
    "cartpole": CARTPOLE,  # what a bare `python main.py` runs
    "smoke": replace(
        CARTPOLE, steps=1_000, warmup=100, evaluations=4, eval_episodes=2, final_episodes=5
    ),
    "acrobot": Config(
        env="Acrobot-v1",
        steps=60_000,
        error_clip=1.0,
        gamma=0.99,
        capacity=50_000,
        target_every=250,
        epsilon_steps=10_000,
        double=True,
        dueling=False,
        n_step=3,
        units="keep",
        eval_episodes=10,
        final_episodes=100,
    ),
    "mountaincar": Config(
        env="MountainCar-v0",
        steps=110_000,
        lr=4e-3,
        gamma=0.99,
        capacity=15_000,
        target_every=600,
        epsilon_steps=2_000,
        double=True,
        dueling=False,
        n_step=3,
        rescale=True,  # its velocities are a tenth the size of its positions
        units="keep",
        eval_episodes=10,
        final_episodes=100,
    ),
}
