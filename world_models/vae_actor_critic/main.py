"""An actor-critic from pixels, with one latent for the frame, the policy and the value."""

from dataclasses import dataclass, replace
from typing import Self

import gymnasium as gym

from rlcourse.launch import launch
from rlcourse.rollout import Rollout
from rlcourse.run import Run
from rlcourse.schedules import linear
from rlcourse.settings import Count, Few, Fraction, NonNegative, Positive, Settings

from agent import FIGURES, Agent
from catch import CATCH
from picture import draw_reconstructions
from wrappers import Frames


@dataclass(frozen=True)
class Config(Settings):
    actions, images, renders, same_episodes = "either", True, True, True

    env: str = CATCH
    """Any Gymnasium id that renders, or module:Id. The agent sees one frame at a time."""
    steps: Count = 120_000
    """Environment steps, summed over environments."""
    num_envs: Few = 16
    """Environments stepped side by side."""
    eval_episodes: Few = 50
    """Episodes for each of those scores."""
    size: Few = 24
    """The side of a frame, in pixels."""
    colour: bool = False
    """Keep the frames' three colours."""
    depth: Few = 16
    """Feature maps in the first convolution."""
    latent: Few = 16
    """The size of z."""
    hidden: tuple[Count, ...] = (64, 64)
    """The sizes of the actor's and the critic's hidden layers."""
    lr: Positive = 2e-3
    """Adam's step size at first. It falls to 0 over the run."""
    gamma: Fraction = 0.95
    """The discount."""
    lam: Fraction = 0.8
    """GAE's lambda."""
    rollout: Few = 4
    """Steps of each environment between updates."""
    entropy_weight: NonNegative = 0.02
    """The weight of the entropy bonus."""
    vae_weight: NonNegative = 0.02
    """The weight of the autoencoder's loss."""
    kl_weight: NonNegative = 0.3
    """Within that loss, the weight of the KL divergence."""

    def as_baseline(self) -> Self:
        """No reconstruction loss: only the reward shapes the latent."""
        return replace(self, vae_weight=0.0)

    def wrap(self, env: gym.Env) -> gym.Env:
        return Frames(env, self.size, self.colour)


PRESETS = {
    "smoke": Config(steps=1_280, evaluations=4, eval_episodes=2, final_episodes=5),
}


def train(config: Config, run: Run) -> None:
    envs = run.make_envs()
    agent = Agent(envs.observation_space, envs.action_space, config, run.rng)
    rollout = Rollout(config.rollout, config.num_envs, envs.observation_space, envs.action_space)
    run.track(agent=agent, rollout=rollout)  # saved, restored and evaluated for us

    for step in run.steps():
        rollout.add(envs.step_all(agent.explore(envs.observation)))
        if rollout.full:
            agent.optimizer.lr = linear(config.lr, 0.0, step / config.steps)
            steps = rollout.take()
            frame, action = steps.observation.flatten(0, 1), steps.action.flatten(0, 1)
            figures = agent.learn(frame, action, agent.returns(steps))
            run.log_figures(FIGURES, figures)

    draw_reconstructions(agent, run.episode(200), run.folder / "reconstructions.png")


if __name__ == "__main__":
    launch(train, Config(), PRESETS)
