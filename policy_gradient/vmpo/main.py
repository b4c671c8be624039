"""V-MPO: imitate the better half of your own actions, and stay near the policy that took them."""

from rlcourse import Run, launch
from rlcourse.parts.normalizer import RewardScaler
from rlcourse.parts.schedules import linear, set_learning_rate

from agent import FIGURES, Agent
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
            raw = rollout.columns
            raw.reward[:] = scaler.scale(raw.reward, raw.terminated | raw.truncated)
            set_learning_rate(agent.optimizer, linear(config.lr, 0.0, step / config.steps))
            figures = agent.learn(agent.prepare(rollout.take()))
            run.log_figures(FIGURES, figures)
        if run.due(config.target_updates * config.rollout * config.num_envs):
            agent.sync_target()

    draw_constraints(run.rows, config, run.folder / "constraints.png")


if __name__ == "__main__":
    launch(train, Config(), PRESETS)
