"""R2D1, which is R2D2 in one process: Q-learning with an LSTM, from a replay of sequences."""

from rlcourse import Run, launch
from rlcourse.parts.schedules import linear, set_learning_rate

from agent import Agent
from config import PRESETS, Config
from memory import SequenceReplayBuffer
from picture import draw_burn_in
from sequences import Cutter


def train(config: Config, run: Run) -> None:
    envs = run.make_envs()
    agent = Agent(envs.observation_space, envs.action_space, config, run.rng)
    memory = SequenceReplayBuffer(
        envs.observation_space.shape[0], agent.state_size, config, run.rng
    )
    cutters = [Cutter(config) for _ in range(config.num_envs)]
    state = agent.initial_state(config.num_envs)
    run.track(agent=agent, memory=memory)  # saved, restored and evaluated for us
    run.track_episodes(cutters=cutters, state=state)

    for step in run.steps():
        before = state.copy()
        action, state[:] = agent.explore(envs.observation, before)
        for env, transition in enumerate(envs.step(action)):
            for sequence in cutters[env].add(transition, before[env]):
                memory.add(sequence)
            if transition.terminated or transition.truncated:
                state[env] = 0

        if step > config.warmup and len(memory):
            set_learning_rate(agent.optimizer, linear(config.lr, 0.0, step / config.steps))
            for _ in range(run.due(config.train_every)):
                batch, slots, weights = memory.sample(config.batch_size)
                loss, td_errors = agent.learn(batch, weights)
                memory.update_priorities(slots, td_errors.numpy(force=True))
                run.log_update(loss=loss)
            if run.due(config.target_every):
                agent.sync_target()

    draw_burn_in(agent, memory, run.folder / "burn_in.png")


if __name__ == "__main__":
    launch(train, Config(), PRESETS)
