"""The option-critic: learn intra-option policies, their terminations and a policy over options."""

from dataclasses import replace

from rlcourse import Run, launch
from rlcourse.errors import UserError

from agent import Agent
from config import PRESETS, Config
from memory import OptionRollout
from picture import draw_options
from termination_critic import is_one_hot


def train(config: Config, run: Run) -> None:
    envs = run.make_envs()
    if config.termination_critic and not is_one_hot(envs.observation):
        raise UserError("--termination-critic needs one-hot observations, and no --rescale")
    if config.in_rooms and config.moved:
        run.begin_with(replace(config, moved=False), until=config.steps // 2)
    agent = Agent(envs.observation_space, envs.action_space, config, run.rng)
    rollout = OptionRollout(config, envs.observation_space, envs.action_space)
    run.track(agent=agent, rollout=rollout)  # saved, restored and evaluated for us

    for _ in run.steps():
        action, option, began = agent.explore(envs.observation, rollout.running)
        rollout.add_with_option(envs.step_all(action), option, began)
        if rollout.full:
            batch = agent.prepare(rollout)
            run.log_update(**agent.learn(batch))

    draw_options(agent, run, run.folder / "options.png")


if __name__ == "__main__":
    launch(train, Config(), PRESETS)
