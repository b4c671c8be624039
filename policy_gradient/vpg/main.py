"""The vanilla policy gradient: make the actions of good episodes likelier."""

from dataclasses import dataclass, replace
from typing import Self

from rlcourse.launch import launch
from rlcourse.run import Run
from rlcourse.schedules import linear
from rlcourse.settings import Count, Few, Fraction, Positive, Settings

from agent import Agent
from memory import Episodes
from picture import draw_weights


@dataclass(frozen=True)
class Config(Settings):
    actions, compiles, same_episodes = "either", False, True

    steps: Count = 60_000
    """Environment steps, summed over environments."""
    hidden: tuple[Count, ...] = (64, 64)
    """The sizes of the hidden layers."""
    lr: Positive = 5e-3
    """Adam's step size for the policy at first. It falls to 0 over the run."""
    critic_lr: Positive = 1e-2
    """Adam's step size for the value function."""
    gamma: Fraction = 0.99
    """The discount."""
    rollout: Count = 500
    """An update waits until the finished episodes hold this many steps for each environment."""
    value_steps: Few = 5
    """Gradient steps on the value function for each one on the policy."""
    std: Positive = 0.6
    """The first standard deviation of continuous actions, whose bounds are -1 and 1."""
    value_baseline: bool = True
    """Subtract a learned V(s) from each return."""

    def as_baseline(self) -> Self:
        """No value baseline: each action is weighed by its return alone."""
        return replace(self, value_baseline=False)


PRESETS = {
    "smoke": Config(steps=2_000, rollout=100, evaluations=4, eval_episodes=2, final_episodes=5),
}


def train(config: Config, run: Run) -> None:
    envs = run.make_envs()
    agent = Agent(envs.observation_space, envs.action_space, config, run.rng)
    memory = Episodes(config.num_envs)
    run.track(agent=agent, memory=memory)  # saved, restored and evaluated for us

    for step in run.steps():
        memory.add(envs.step(agent.explore(envs.observation)))
        if memory.steps >= config.rollout * config.num_envs:
            samples = memory.take(config.gamma, agent.value)
            agent.optimizer.lr = linear(config.lr, 0.0, step / config.steps)
            policy_loss, entropy = agent.learn_policy(samples)
            run.log_update(policy_loss=policy_loss, entropy=entropy)
            for _ in range(config.value_steps if config.value_baseline else 0):
                run.log(value_loss=agent.learn_value(samples))

    draw_weights(agent, run.episode(), run.folder / "weights.png")


if __name__ == "__main__":
    launch(train, Config(), PRESETS)
