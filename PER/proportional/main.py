"""Double DQN with proportional prioritized replay."""

from dataclasses import dataclass, replace
from typing import Self

from rlcourse.launch import launch
from rlcourse.run import Run
from rlcourse.schedules import linear
from rlcourse.settings import Count, Fraction, Positive, Settings, Whole

from agent import Agent
from memory import PrioritizedMemory
from picture import draw_priorities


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
    target_every: Count = 50
    """Environment steps between copies to the target network."""
    epsilon_end: Fraction = 0.05
    """The chance of a random action falls from 1 to this."""
    epsilon_steps: Count = 10_000
    """Environment steps that the fall takes."""
    alpha: Fraction = 0.6
    """How strongly to prioritize. 0 is uniform replay."""
    beta: Fraction = 0.4
    """How much of the bias the weights undo at first. It rises to 1 over the run."""

    def as_baseline(self) -> Self:
        """Uniform replay: every slot is as likely as any other, and every weight is 1."""
        return replace(self, alpha=0.0)


PRESETS = {
    "smoke": Config(steps=1_000, warmup=100, evaluations=4, eval_episodes=2, final_episodes=5),
}


def train(config: Config, run: Run) -> None:
    envs = run.make_envs()
    spaces = envs.observation_space, envs.action_space
    agent = Agent(*spaces, config, run.rng)
    memory = PrioritizedMemory(config.capacity, *spaces, config.alpha, run.rng)
    run.track(agent=agent, memory=memory)  # saved, restored and evaluated for us

    for step in run.steps():
        epsilon = linear(1.0, config.epsilon_end, step / config.epsilon_steps)
        for transition in envs.step(agent.explore(envs.observation, epsilon)):
            memory.add(transition)

        if step > config.warmup:
            for _ in range(run.due(config.train_every)):
                agent.optimizer.lr = linear(config.lr, 0.0, step / config.steps)
                beta = linear(config.beta, 1.0, step / config.steps)
                batch, slots, weights = memory.sample(config.batch_size, beta)
                loss, td_errors = agent.learn(batch, weights)
                run.log_update(loss=loss, epsilon=epsilon, beta=beta)
                memory.update_priorities(slots, td_errors.numpy(force=True))
            if run.due(config.target_every):
                agent.sync_target()

    draw_priorities(memory, run.folder / "priorities.png")


if __name__ == "__main__":
    launch(train, Config(), PRESETS)
