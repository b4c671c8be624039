"""Episodes: where they end, what is stored there, and how they are scored."""

from types import SimpleNamespace

import numpy as np

from rlcourse.envs.adapter import Env
from rlcourse.envs.vector import VectorEnv
from rlcourse.settings import Settings
from rlcourse.training.evaluation import Evaluator, episode_seeds


def play(name, steps, num_envs=1):
    envs = VectorEnv(
        Settings(env=f"custom_envs:{name}-v0", num_envs=num_envs), np.random.default_rng(0)
    )
    return envs, [one for _ in range(steps) for one in envs.step(np.zeros(num_envs, int))]


def test_a_time_limit_keeps_the_true_last_observation_and_does_not_terminate():
    _, steps = play("Count", 6)
    assert [step.next_observation[0] for step in steps] == [1, 2, 3, 4, 5, 1]
    assert [step.truncated for step in steps] == [False] * 4 + [True, False]
    assert not any(step.terminated for step in steps)


def test_no_transition_spans_two_episodes_and_each_episode_counts_once():
    envs, steps = play("Ending", 10, num_envs=3)
    for step in steps:  # the environment reuses its array, so these also prove that it was copied
        assert (step.next_observation - step.observation).tolist() == [1, 0]
        assert step.terminated == (step.next_observation[0] == 3)
    assert envs.finished == 9 and list(envs.recent_scores) == [3] * 9
    assert len({step.observation[1] for step in steps}) > 3


def test_discrete_spaces_may_start_anywhere():
    assert [step.reward for step in play("Doubles", 2)[1]] == [1, 1]
    env = Env(Settings(env="custom_envs:Cells-v0"))
    for seed in range(10):
        cell, _ = env.gym.reset(seed=seed)
        assert env.reset(seed).tolist() == np.eye(4)[cell + 2].tolist()


def test_scores_are_whole_raw_episodes_whichever_way_they_are_grouped():
    def lean(observation):
        return (observation[:, 2] > 0).astype(int)

    evaluator, seeds = Evaluator(Settings()), list(range(13))
    expected = []
    for seed in seeds:
        env = Env(Settings()).gym
        (observation, _), score, over = env.reset(seed=seed), 0, False
        while not over:
            observation, reward, over, _, _ = env.step(int(observation[2] > 0))
            score += reward
        expected.append(score)
    assert evaluator.scores(SimpleNamespace(act=lean), seeds).tolist() == expected


def test_the_final_episodes_are_fresh():
    envs, _ = play("Ending", 1, num_envs=20)
    selection = episode_seeds(Settings(), "selection", 500, step=100)
    assert (
        max(envs.seeds)
        < min(selection)
        <= max(selection)
        < min(episode_seeds(Settings(), "final", 500))
    )


def test_sampling_the_action_space_is_seeded_and_saved():
    first, second, third = (play("Count", 0)[0] for _ in range(3))
    draws = [[envs.action_space.sample() for _ in range(40)] for envs in (first, second)]
    third.load_state_dict(first.state_dict())
    draws += [[envs.action_space.sample() for _ in range(40)] for envs in (first, third)]
    assert draws[0] == draws[1] != draws[2] == draws[3]
