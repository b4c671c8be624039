"""An actor-critic from pixels, with one latent for the frame, the policy and the value."""

from rlcourse import Run, launch
from rlcourse.parts.schedules import linear, set_learning_rate

from agent import Agent
from config import PRESETS, Config
from memory import Rollout
from picture import draw_reconstructions


def train(config: Config, run: Run) -> None:
    envs = run.make_envs()
    agent = Agent(envs.observation_space, envs.action_space, config, run.rng)
    rollout = Rollout(config.rollout, config.num_envs, envs.observation_space, envs.action_space)
    run.track(agent=agent, rollout=rollout)  # saved, restored and evaluated for us

    for step in run.steps():
        rollout.add(envs.step_all(agent.explore(envs.observation)))
        if rollout.full:
            set_learning_rate(agent.optimizer, linear(config.lr, 0.0, step / config.steps))
            steps = rollout.take()
            frame = steps.observation.flatten(0, 1)
            action = steps.action.flatten(0, 1)
            returns = agent.returns(steps)
            run.log_update(**agent.learn(frame, action, returns))

    draw_reconstructions(agent, run.episode(200), run.folder / "reconstructions.png")


if __name__ == "__main__":
    launch(train, Config(), PRESETS)
