"""PPO with a memory, for tasks in which one observation is not enough."""

from dataclasses import dataclass, replace
from typing import Self

from rlcourse.errors import UserError
from rlcourse.launch import launch
from rlcourse.normalizer import RewardScaler
from rlcourse.rollout import Rollout
from rlcourse.run import Run
from rlcourse.schedules import SCHEDULES, Schedule
from rlcourse.settings import Count, Few, Fraction, NonNegative, Positive, Settings

from agent import Agent
from memory import States, minibatches
from network import Cell
from picture import draw_memory
from wrappers import HIDDEN_VELOCITIES


@dataclass(frozen=True)
class Config(Settings):
    actions, same_episodes = "either", True

    env: str = HIDDEN_VELOCITIES
    """A Gymnasium id, or module:Id for an environment of your own."""
    steps: Count = 200_000
    """Environment steps, summed over environments."""
    num_envs: Few = 16
    """Environments stepped side by side."""
    hidden: tuple[Count, ...] = (64, 64)
    """The sizes of the hidden layers. The last is the recurrent cell's."""
    cell: Cell = "gru"
    """The recurrent cell. With none, an ordinary layer takes its place."""
    sequence_length: Few = 8
    """Steps that a gradient flows back through. It divides --rollout and --minibatch-size."""
    lr: Positive = 3e-3
    """Adam's step size at first."""
    schedule: Schedule = "linear"
    """How the step size falls to 0 over the run, if it does."""
    gamma: Fraction = 0.98
    """The discount."""
    lam: Fraction = 0.9
    """GAE's lambda. At 0 advantages trust the critic, and at 1 the real rewards."""
    rollout: Count = 64
    """Steps of each environment between bursts of updates."""
    epochs: Few = 4
    """Passes over each rollout."""
    minibatch_size: Count = 256
    """Steps in each update."""
    clip: Positive = 0.2
    """An action's probability gains nothing from moving by more than this share."""
    value_weight: NonNegative = 0.5
    """The weight of the value's loss."""
    entropy_weight: NonNegative = 0.0
    """The weight of the entropy bonus."""
    max_norm: NonNegative = 0.5
    """A longer gradient is shortened to this. With 0, none is."""
    std: Positive = 0.6
    """The first standard deviation of continuous actions, whose bounds are -1 and 1."""
    normalize: bool = True
    """Scale observations and rewards by running statistics. Scores stay raw."""

    def as_baseline(self) -> Self:
        """No recurrence: each action rests on the present observation alone."""
        return replace(self, cell="none")

    def validate(self) -> None:
        super().validate()
        if not self.hidden:
            raise UserError("--hidden needs at least one size, for the recurrent cell")
        if self.rollout % self.sequence_length or self.minibatch_size % self.sequence_length:
            raise UserError(
                f"--sequence-length, which is {self.sequence_length}, must divide both --rollout"
                " and --minibatch-size"
            )


PRESETS = {
    "smoke": Config(steps=2_048, rollout=16, evaluations=4, eval_episodes=2, final_episodes=5),
    "memory": Config(
        env="MiniGrid-MemoryS7-v0",
        steps=600_000,
        sequence_length=16,
        lr=1e-3,
        gamma=0.99,
        lam=0.95,
        entropy_weight=0.02,
        normalize=False,
        eval_episodes=20,
    ),
}


def train(config: Config, run: Run) -> None:
    envs = run.make_envs()
    agent = Agent(envs.observation_space, envs.action_space, config, run.rng)
    rollout = Rollout(config.rollout, config.num_envs, envs.observation_space, envs.action_space)
    scaler = RewardScaler(config.num_envs, config.gamma)
    states = States(config.rollout, agent.initial_state(config.num_envs))
    run.track(agent=agent, rollout=rollout, scaler=scaler, states=states)

    for step in run.steps():
        action, state = agent.explore(envs.observation, states.current)
        steps = envs.step_all(action)
        states.advance(rollout.time, state, steps.terminated | steps.truncated)
        rollout.add(steps)
        if rollout.full:
            raw = rollout.columns
            if config.normalize:
                raw.reward[:] = scaler.scale(raw.reward, raw.terminated | raw.truncated)
            samples = agent.prepare(rollout.take(), states.before)

            agent.optimizer.lr = SCHEDULES[config.schedule](config.lr, 0.0, step / config.steps)
            sequences = config.minibatch_size // config.sequence_length
            for _ in range(config.epochs):
                for batch in minibatches(samples, sequences, run.rng):
                    value_loss, entropy, kl = agent.learn(batch)
                    run.log_update(value_loss=value_loss, entropy=entropy, kl=kl)
            if agent.normalizer:  # only now: the old policy saw the old statistics
                agent.normalizer.observe(raw.observation.reshape(samples.ended.numel(), -1))

    draw_memory(agent, run.episode(500), run.folder / "memory.png")


if __name__ == "__main__":
    launch(train, Config(), PRESETS)
