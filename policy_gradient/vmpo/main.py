"""V-MPO: weighted maximum likelihood on the best actions, inside a KL trust region."""

from rlcourse import Run, launch
from rlcourse.parts.normalizer import RewardScaler
from rlcourse.parts.schedules import linear, set_learning_rate

from agent import Agent
from config import PRESETS, Config
from memory import Rollout
from picture import draw_constraints


def train(config: Config, run: Run) -> None:
    envs = run.make_envs()
    agent = Agent(envs.observation_space, envs.action_space, config, run.rng)
    rollout = Rollout(config.rollout, config.num_envs, envs.observation_space, envs.action_space)
    scaler = RewardScaler(config.num_envs, config.gamma)
    run.track(agent=agent, rollout=rollout, scaler=scaler)  # saved, restored and evaluated for us

    for step in run.steps():
        rollout.add(envs.step_all(agent.explore(envs.observation)))
        if rollout.full:
            steps = rollout.columns
            steps.reward[:] = scaler.scale(steps.reward, steps.terminated | steps.truncated)
            batch = agent.prepare(rollout.take())
            set_learning_rate(agent.optimizer, linear(config.lr, 0.0, step / config.steps))
            run.log_update(**agent.learn(batch))
        if run.due(config.target_updates * config.rollout * config.num_envs):
            agent.sync_target()

    draw_constraints(run.rows, config, run.folder / "constraints.png")


if __name__ == "__main__":
    launch(train, Config(), PRESETS)
