"""The settings and presets. Each field of `Config` is also a command-line flag."""

from dataclasses import dataclass, replace
from typing import Self

import gymnasium as gym

from rlcourse.errors import UserError
from rlcourse.settings import Count, Few, Fraction, NonNegative, Positive, Settings, Whole, Workload

from repeat import Repeat
from switch import SWITCHED
from wrappers import Frames


@dataclass(frozen=True)
class Config(Settings):
    """General settings, which --env starts from. What suits only one task is in its preset."""

    actions = "either"
    images = True
    fixed_evaluation_seeds = True
    stochastic = True

    env: str = "Pendulum-v1"
    """Any Gymnasium id that renders, or module:Id for an environment of your own."""
    steps: Count = 50_000
    """Environment steps, summed over environments. Each repeat of an action counts."""
    num_envs: Few = 2
    """Environments stepped side by side."""
    action_repeat: Few = 2
    """Environment steps that each action is held for."""
    pixels: bool = True
    """The agent sees frames only. Without, it sees the environment's own observation."""
    size: Few = 24
    """The side of a frame, in pixels."""
    colour: bool = False
    """Keep the frames' three colours."""
    depth: Few = 16
    """Feature maps in the first convolution. Each later one has twice as many."""
    recurrent_size: Few = 64
    """The size of h, the state's deterministic part."""
    latent: Few = 8
    """The size of z, its stochastic part."""
    hidden: tuple[Count, ...] = (64, 64)
    """The sizes of the hidden layers in the heads, the actor and the critic."""
    lr: Positive = 3e-3
    """The world model's learning rate. All three decay to 0 over the second half of the run."""
    actor_lr: Positive = 1e-3
    """The actor's learning rate."""
    critic_lr: Positive = 2e-3
    """The critic's learning rate."""
    image_weight: NonNegative = 4.0
    """The weight of the reconstruction loss. The KL divergence's is 1."""
    reward_weight: NonNegative = 10.0
    """The weight of the reward's and the continuation's losses."""
    free_nats: NonNegative = 1.0
    """Free nats: a KL divergence below this does not pull the posterior towards the prior."""
    gamma: Fraction = 0.99
    """The discount factor, for each action."""
    lam: Fraction = 0.95
    """The lambda of the lambda-returns: 0 bootstraps after one step, and 1 only at the horizon."""
    horizon: Few = 12
    """The imagination horizon: actions in each imagination rollout."""
    dream_every: Few = 3
    """An imagination rollout starts from one in this many of each sequence's states."""
    entropy_weight: NonNegative = 0.003
    """The weight of the actor's entropy bonus."""
    tau: Fraction = 0.05
    """The Polyak averaging rate: how far the target critic moves after each update."""
    batch_size: Count = 24
    """The batch size: sequences in each update."""
    sequence_length: Few = 12
    """Frames in each sequence."""
    capacity: Count = 100_000
    """The replay buffer's capacity, in frames."""
    warmup: Whole = 1_000
    """Environment steps before the first update."""
    train_every: Count = 4
    """Environment steps per update."""

    def as_baseline(self) -> Self:
        """An imagination horizon of 1: the actor is trained on one imagined step."""
        return replace(self, horizon=1)

    @property
    def renders(self) -> bool:
        return self.pixels

    def wrap(self, env: gym.Env) -> gym.Env:
        env = Repeat(env, self.action_repeat)
        if self.pixels:
            return Frames(env, self.size, self.colour)
        return gym.wrappers.FlattenObservation(env)

    def validate(self) -> None:
        super().validate()
        if self.capacity < self.num_envs * self.sequence_length:
            raise UserError("--capacity must hold a --sequence-length for each of --num-envs")

    def workload(self) -> Workload:
        return Workload(
            hidden=self.hidden,
            batch_size=self.batch_size,
            steps_per_update=self.train_every,
            warmup=self.warmup,
            capacity=self.capacity,
            sequence_length=self.sequence_length,
        )

    @property
    def steps_per_action(self) -> int:
        return self.action_repeat


PENDULUM = Config(steps=14_000, gamma=0.97, units="keep", eval_episodes=10, final_episodes=100)
STATE = replace(PENDULUM, pixels=False, image_weight=50.0, steps=9_000)
PRESETS = {
    "pendulum": PENDULUM,  # what a bare `python main.py` runs
    "smoke": replace(
        PENDULUM,
        steps=1_200,
        warmup=200,
        train_every=40,
        batch_size=4,
        sequence_length=4,
        horizon=3,
        evaluations=3,
        eval_episodes=2,
        final_episodes=2,
    ),
    "state": STATE,
    "discrete": replace(STATE, env=SWITCHED, steps=11_000, entropy_weight=0.02),
    "cartpole_swingup": replace(
        STATE,
        env="dm_control/cartpole-swingup-v0",
        steps=100_000,
        action_repeat=4,
        gamma=0.99,
        horizon=16,
        warmup=4_000,
        train_every=20,
        evaluations=10,
        eval_episodes=3,
        final_episodes=20,
    ),
    "paper": Config(
        env="dm_control/walker-walk-v0",
        steps=1_000_000,
        size=64,
        colour=True,
        depth=32,
        recurrent_size=200,
        latent=30,
        hidden=(300, 300, 300),
        lr=6e-4,
        actor_lr=8e-5,
        critic_lr=8e-5,
        image_weight=1.0,
        reward_weight=1.0,
        free_nats=3.0,
        gamma=0.99,
        horizon=15,
        dream_every=1,
        entropy_weight=1e-4,
        batch_size=50,
        sequence_length=50,
        capacity=520_000,
        warmup=5_000,
        train_every=10,
        units="keep",
        eval_episodes=3,
        final_episodes=10,
    ),
}
