"""PPO with a recurrent network, for partially observable tasks."""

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
    schedule = SCHEDULES[config.schedule]
    sequences_per_batch = config.minibatch_size // config.sequence_length

    for step in run.steps():
        action, state = agent.explore(envs.observation, states.current)
        steps = envs.step_all(action)
        states.advance(rollout.time, state, steps.terminated | steps.truncated)
        rollout.add(steps)
        if rollout.full:
            if config.normalize:
                raw = rollout.columns
                raw.reward[:] = scaler.scale(raw.reward, raw.terminated | raw.truncated)
            collected = rollout.take()
            samples = agent.prepare(collected, states.before)

            set_learning_rate(agent.optimizer, schedule(config.lr, 0.0, step / config.steps))
            for _ in range(config.epochs):
                for batch in minibatches(samples, sequences_per_batch, run.rng):
                    run.log_update(**agent.learn(batch))

            if agent.normalizer is not None:  # only now: the old policy saw the old statistics
                agent.normalizer.observe(collected.observation.flatten(0, 1).numpy())

    draw_memory(agent, run.episode(500), run.folder / "memory.png")


if __name__ == "__main__":
    launch(train, Config(), PRESETS)
