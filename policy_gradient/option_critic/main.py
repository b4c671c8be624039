"""The option-critic: learn several policies, when each should stop, and which to start next."""

from dataclasses import replace

import numpy as np

from rlcourse import Run, launch
from rlcourse.errors import UserError

from agent import FIGURES, Agent
from config import PRESETS, Config
from memory import OptionRollout
from picture import draw_options


def train(config: Config, run: Run) -> None:
    envs = run.make_envs()
    one_hot = (envs.observation.max(1) == 1) & (np.count_nonzero(envs.observation, 1) == 1)
    if config.termination_critic and not one_hot.all():
        raise UserError("--termination-critic needs one-hot observations, and no --rescale")
    if config.in_rooms and config.moved:
        run.begin_with(replace(config, moved=False), until=config.steps // 2)
    agent = Agent(envs.observation_space, envs.action_space, config, run.rng)
    rollout = OptionRollout(config, envs.observation_space, envs.action_space)
    run.track(agent=agent, rollout=rollout)  # saved, restored and evaluated for us

    for _ in run.steps():
        action, option, began = agent.explore(envs.observation, rollout.running)
        rollout.add_with(envs.step_all(action), option, began)
        if rollout.full:
            samples = agent.prepare(rollout)
            run.log_figures(FIGURES, agent.learn(samples))

    draw_options(agent, run, run.folder / "options.png")


if __name__ == "__main__":
    launch(train, Config(), PRESETS)
