"""R2D1, which is R2D2 in one process: Q-learning with an LSTM, from replayed sequences."""

from rlcourse import Run, launch
from rlcourse.parts.schedules import linear, set_learning_rate

from agent import Agent
from config import PRESETS, Config
from memory import SequenceReplayBuffer
from picture import draw_burn_in
from sequences import SequenceBuilder


def train(config: Config, run: Run) -> None:
    envs = run.make_envs()
    agent = Agent(envs.observation_space, envs.action_space, config, run.rng)
    features = envs.observation_space.shape[0]
    memory = SequenceReplayBuffer(features, agent.state_size, config, run.rng)
    builders = [SequenceBuilder(config) for _ in range(config.num_envs)]
    state = agent.initial_state(config.num_envs)  # each environment's recurrent state
    run.track(agent=agent, memory=memory)  # saved, restored and evaluated for us
    run.track_episodes(builders=builders, state=state)

    for step in run.steps():
        previous_state = state.copy()
        action, next_state = agent.explore(envs.observation, previous_state)
        state[:] = next_state  # in place, since the run tracks this array
        for env, transition in enumerate(envs.step(action)):
            for sequence in builders[env].add(transition, previous_state[env]):
                memory.add(sequence)
            if transition.terminated or transition.truncated:
                state[env] = 0

        if step > config.warmup and len(memory) > 0:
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
