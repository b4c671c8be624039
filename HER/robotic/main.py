"""DDPG with hindsight experience replay on a robot arm, on one core or over MPI."""

from rlcourse import Run, launch, ranks
from rlcourse.parts.episodes import EpisodeCollector
from rlcourse.parts.schedules import linear, set_learning_rate

from agent import Agent
from config import PRESETS, Config
from memory import HindsightReplayBuffer
from picture import draw_goals
from practice import Practice


def train(config: Config, run: Run) -> None:
    envs = run.make_envs()
    agent = Agent(envs.goals, envs.action_space, config, run.rng)
    memory = HindsightReplayBuffer(
        config.capacity,
        envs.observation_space,
        envs.action_space,
        envs.goals,
        config.strategy,
        config.k,
        config.skip_solved,
        run.rng,
    )
    unfinished = EpisodeCollector(config.num_envs)
    practice = Practice(config.practice, config.num_envs, run.rng)
    run.track(agent=agent, memory=memory, practice=practice)  # saved, restored and evaluated for us
    run.track_episodes(unfinished=unfinished)

    for step in run.steps():
        agent.normalizer.update(agent.features(envs.observation))
        observation = practice.choose_goals(envs.observation, memory)
        transitions = envs.step(agent.explore(observation))
        for episode in unfinished.extend(transitions):
            memory.add_episode(episode)

        for _ in range(run.due(config.cycle)):
            agent.normalizer.recompute_stats()
            if step > config.warmup and ranks.everyone(len(memory) > 0):  # all learn, or none
                decayed = linear(2 * config.lr, 0.0, step / config.steps)  # under lr from halfway
                set_learning_rate(agent.optimizer, min(config.lr, decayed))
                for _ in range(config.cycle // config.train_every):
                    critic_loss, actor_loss = agent.learn(memory.sample(config.batch_size))
                    run.log_update(critic_loss=critic_loss, actor_loss=actor_loss)
                agent.update_targets()

    if ranks.rank == 0:
        draw_goals(memory, run.folder / "goals.png")


if __name__ == "__main__":
    launch(train, Config(), PRESETS)
