"""The vanilla policy gradient: make the actions of good episodes more likely."""

from rlcourse import Run, launch
from rlcourse.parts.schedules import linear, set_learning_rate

from agent import Agent
from config import PRESETS, Config
from memory import Episodes
from picture import draw_weights


def train(config: Config, run: Run) -> None:
    envs = run.make_envs()
    agent = Agent(envs.observation_space, envs.action_space, config, run.rng)
    memory = Episodes(config.num_envs)
    run.track(agent=agent, memory=memory)  # saved, restored and evaluated for us

    for step in run.steps():
        memory.add(envs.step(agent.explore(envs.observation)))
        if memory.steps >= config.rollout * config.num_envs:
            samples = memory.take(config.gamma, agent.value)
            set_learning_rate(agent.optimizer, linear(config.lr, 0.0, step / config.steps))
            policy_loss, entropy = agent.learn_policy(samples)
            run.log_update(policy_loss=policy_loss, entropy=entropy)
            if config.value_baseline:
                for _ in range(config.value_steps):
                    run.log(value_loss=agent.learn_value(samples))

    draw_weights(agent, run.episode(), run.folder / "weights.png")


if __name__ == "__main__":
    launch(train, Config(), PRESETS)
