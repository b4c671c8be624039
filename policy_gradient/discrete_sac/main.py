"""Soft actor-critic for discrete actions: every expectation is an exact sum over the actions."""

from dataclasses import dataclass, replace
from typing import Self

from rlcourse.launch import launch
from rlcourse.ring import ReplayMemory
from rlcourse.run import Run
from rlcourse.schedules import linear
from rlcourse.settings import Count, Few, Fraction, NonNegative, Positive, Settings, Whole

from agent import FIGURES, Agent
from catch import CATCH
from picture import draw_policy


@dataclass(frozen=True)
class Config(Settings):
    images, same_episodes = True, True

    steps: Count = 40_000
    """Environment steps, summed over environments."""
    num_envs: Few = 4
    """Environments stepped side by side."""
    rescale: bool = True
    """Stretch each observation feature that has finite bounds to run from -1 to 1."""
    hidden: tuple[Count, ...] = (64, 64)
    """The sizes of the hidden layers."""
    lr: Positive = 3e-3
    """Adam's step size at first. It falls to 0 over the run."""
    gamma: Fraction = 0.98
    """The discount."""
    tau: Fraction = 0.1
    """How far the target networks move after each update."""
    batch_size: Count = 128
    """Transitions in each update."""
    capacity: Count = 50_000
    """Transitions that the memory holds."""
    warmup: Whole = 1_000
    """Environment steps before the first update."""
    train_every: Count = 4
    """Environment steps per update."""
    alpha: Positive = 0.5
    """The temperature at first: what a unit of entropy is worth in reward. It is then learned."""
    entropy: bool = True
    """Count the policy's entropy as reward."""
    entropy_share: Fraction = 0.75
    """The target entropy, as a share of the most that a policy can have."""
    depth: Few = 16
    """On images, the feature maps in the first convolution."""
    latent: Few = 32
    """On images, the size of the encoder's output."""
    image_weight: NonNegative = 0.1
    """On images, the weight of the autoencoder's loss."""

    def as_baseline(self) -> Self:
        """No entropy term: the policy is free to stop being random."""
        return replace(self, entropy=False)


PRESETS = {
    "smoke": Config(steps=1_200, warmup=100, evaluations=3, eval_episodes=2, final_episodes=2),
    "pixels": Config(
        env=CATCH,
        steps=24_000,
        lr=2e-3,
        gamma=0.9,
        batch_size=64,
        capacity=20_000,
        alpha=0.02,
        entropy_share=0.8,
        eval_episodes=50,
    ),
}


def train(config: Config, run: Run) -> None:
    envs = run.make_envs()
    agent = Agent(envs.observation_space, envs.action_space, config, run.rng)
    memory = ReplayMemory(config.capacity, envs.observation_space, envs.action_space, run.rng)
    run.track(agent=agent, memory=memory)  # saved, restored and evaluated for us

    for step in run.steps():
        for transition in envs.step(agent.explore(envs.observation)):
            memory.add(transition)

        for _ in range(run.due(config.train_every) if step > config.warmup else 0):
            agent.optimizer.lr = linear(config.lr, 0.0, step / config.steps)
            figures = agent.learn(memory.sample(config.batch_size))
            run.log_figures(FIGURES, figures)

    draw_policy(agent, run.episode(100), run.folder)


if __name__ == "__main__":
    launch(train, Config(), PRESETS)
