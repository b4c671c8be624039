"""Deep Q-learning with a replay memory and a target network."""

from dataclasses import dataclass, replace
from typing import Self

from rlcourse.launch import launch
from rlcourse.run import Run
from rlcourse.schedules import linear
from rlcourse.settings import Count, Fraction, Positive, Settings, Whole

from agent import Agent
from memory import ReplayMemory
from n_step import NStepWindow
from picture import draw_values


@dataclass(frozen=True)
class Config(Settings):
    hidden: tuple[Count, ...] = (64, 64)
    """The sizes of the hidden layers."""
    lr: Positive = 2e-3
    """Adam's step size at first. It falls to 0 over the run."""
    error_clip: Positive = 100.0
    """A TD error larger than this counts as this in the gradient. The papers use 1."""
    gamma: Fraction = 0.99
    """The discount."""
    batch_size: Count = 128
    """Transitions in each update."""
    capacity: Count = 50_000
    """Transitions that the memory holds."""
    warmup: Whole = 1_000
    """Environment steps before the first update."""
    train_every: Count = 2
    """Environment steps per update."""
    target_every: Count = 100
    """Environment steps between copies to the target network."""
    epsilon_end: Fraction = 0.05
    """The chance of a random action falls from 1 to this."""
    epsilon_steps: Count = 10_000
    """Environment steps that the fall takes."""
    double: bool = False
    """Double DQN: the online network chooses the next action and the target network values it."""
    dueling: bool = False
    """Learn a state's value and its actions' advantages in separate heads."""
    n_step: Count = 1
    """Real rewards in a target before it falls back on the network's estimate."""

    def as_baseline(self) -> Self:
        """No replay and no target network: learn from the newest steps, with the newest weights."""
        newest = max(self.train_every, self.num_envs)
        return replace(self, capacity=newest, batch_size=newest, target_every=1)


PRESETS = {
    "smoke": Config(steps=1_000, warmup=100, evaluations=4, eval_episodes=2, final_episodes=5),
    "acrobot": Config(
        env="Acrobot-v1", steps=60_000, double=True, n_step=3, target_every=250, error_clip=1.0
    ),
    "mountaincar": Config(
        env="MountainCar-v0",
        steps=110_000,
        rescale=True,  # its velocities are a tenth the size of its positions
        double=True,
        n_step=3,
        lr=4e-3,
        capacity=15_000,
        target_every=600,
        epsilon_steps=2_000,
    ),
}


def train(config: Config, run: Run) -> None:
    envs = run.make_envs()
    agent = Agent(envs.observation_space, envs.action_space, config, run.rng)
    memory = ReplayMemory(config.capacity, envs.observation_space, envs.action_space, run.rng)
    windows = [NStepWindow(config.n_step, config.gamma) for _ in range(config.num_envs)]
    run.track(agent=agent, memory=memory)  # saved, restored and evaluated for us
    run.track_episodes(windows=windows)

    for step in run.steps():
        epsilon = linear(1.0, config.epsilon_end, step / config.epsilon_steps)
        outcomes = envs.step(agent.explore(envs.observation, epsilon))
        for window, outcome in zip(windows, outcomes, strict=True):
            for transition in window.push(outcome):
                memory.add(transition)

        if step > config.warmup and len(memory) > 0:
            for _ in range(run.due(config.train_every)):
                agent.optimizer.lr = linear(config.lr, 0.0, step / config.steps)
                loss = agent.learn(memory.sample(config.batch_size))
                run.log_update(loss=loss, epsilon=epsilon)
            if run.due(config.target_every):
                agent.sync_target()

    draw_values(agent, run.episode(), run.folder / "values.png")


if __name__ == "__main__":
    launch(train, Config(), PRESETS)
