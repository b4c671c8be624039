"""PPO with a memory, for tasks in which one observation is not enough."""

from rlcourse import Run, launch
from rlcourse.parts.normalizer import RewardScaler
from rlcourse.parts.rollout import Rollout
from rlcourse.parts.schedules import SCHEDULES, set_learning_rate

from agent import Agent
from config import PRESETS, Config
from memory import States, minibatches
from picture import draw_memory


def train(config: Config, run: Run) -> None:
    envs = run.make_envs()
    agent = Agent(envs.observation_space, envs.action_space, config, run.rng)
    rollout = Rollout(config.rollout, config.num_envs, envs.observation_space, envs.action_space)
    scaler = RewardScaler(config.num_envs, config.gamma)
    states = States(config.rollout, agent.initial_state(config.num_envs))
    run.track(agent=agent, rollout=rollout, scaler=scaler, states=states)

    for step in run.steps():
        action, state = agent.explore(envs.observation, states.current)
        steps = envs.step_all(action)
        states.advance(rollout.time, state, steps.terminated | steps.truncated)
        rollout.add(steps)
        if rollout.full:
            raw = rollout.columns
            if config.normalize:
                raw.reward[:] = scaler.scale(raw.reward, raw.terminated | raw.truncated)
            samples = agent.prepare(rollout.take(), states.before)

            set_learning_rate(
                agent.optimizer, SCHEDULES[config.schedule](config.lr, 0.0, step / config.steps)
            )
            sequences = config.minibatch_size // config.sequence_length
            for _ in range(config.epochs):
                for batch in minibatches(samples, sequences, run.rng):
                    value_loss, entropy, kl = agent.learn(batch)
                    run.log_update(value_loss=value_loss, entropy=entropy, kl=kl)
            if agent.normalizer:  # only now: the old policy saw the old statistics
                agent.normalizer.observe(raw.observation.reshape(samples.ended.numel(), -1))

    draw_memory(agent, run.episode(500), run.folder / "memory.png")


if __name__ == "__main__":
    launch(train, Config(), PRESETS)
