"""The advantage actor-critic: learn every few steps, from many environments at once."""

from rlcourse import Run, launch
from rlcourse.parts.schedules import linear, set_learning_rate

from agent import Agent
from config import PRESETS, Config
from memory import Rollout
from picture import draw_episode


def train(config: Config, run: Run) -> None:
    envs = run.make_envs()
    agent = Agent(envs.observation_space, envs.action_space, config, run.rng)
    rollout = Rollout(config.rollout, config.num_envs, envs.observation_space, envs.action_space)
    run.track(agent=agent, rollout=rollout)  # saved, restored and evaluated for us

    for step in run.steps():
        rollout.add(envs.step_all(agent.explore(envs.observation)))
        if rollout.full:
            set_learning_rate(agent.optimizer, linear(config.lr, 0.0, step / config.steps))
            metrics = agent.learn(rollout.take())
            run.log_update(**metrics)

    draw_episode(agent, run.episode(500), run.folder / "episode.png")


if __name__ == "__main__":
    launch(train, Config(), PRESETS)
