"""Goal environments, the two hindsight replay buffers, and what is particular to panda-gym."""

import importlib.util

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from rlcourse.checks.fakes import LINE_SPACES, line_goals, walk
from rlcourse.envs.adapter import Env
from rlcourse.envs.vector import VectorEnv
from rlcourse.training.saved_agents import rehearse
from tests.harness import module, needs_panda, summary, take_agent

BITFLIP, ROBOTIC = "HER/bitflip", "HER/robotic"
STRATEGIES = ["final", "future", "episode", "random"]


def robot(**settings):
    return module(ROBOTIC, "main").Config(device="cpu", **settings)


def test_bit_flip_passes_gymnasiums_checker_and_renders():
    module(BITFLIP, "bit_flip")
    env = gym.make("BitFlip-v0", bits=4, render_mode="ansi").unwrapped
    check_env(env)
    env.reset(options={"state": [0, 0, 1, 1], "goal": [0, 1, 1, 0]})
    assert env.step(1)[1:4] == (-1, False, False) and env.render() == "0111\n0110"
    assert env.step(3)[1:] == (0, True, False, {"is_success": True})
    env.reset(options={"state": [0] * 4, "goal": [1] * 4})
    assert [env.step(0)[3] for _ in range(4)] == [False, False, False, True]


@pytest.mark.parametrize("lesson", [BITFLIP, ROBOTIC])
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_no_goal_crosses_an_episode_or_the_cursor(lesson, strategy):
    rng = np.random.default_rng(STRATEGIES.index(strategy))
    for capacity in (3, 10, 37):
        extra = {"skip_solved": False} if lesson == ROBOTIC else {}
        kind = module(lesson, "memory").HindsightReplayBuffer
        memory = kind(capacity, *LINE_SPACES, line_goals(), strategy, 2, rng=rng, **extra)
        ends, visited = {}, []
        for number in range(15):  # episode n walks from 100 n
            ends[number] = 100 * number + (length := int(rng.integers(1, 9)))
            visited += range(100 * number + 1, ends[number] + 1)
            memory.add_episode(walk(100 * number, length))
            rows = memory.sample(200) if extra else memory.ring.rows[: len(memory)]
            for row in rows:
                _, achieved, goal = row["next_observation"]
                end = ends[achieved // 100]
                allowed = {
                    "final": goal == end,
                    "future": achieved <= goal <= end,
                    "episode": goal // 100 == achieved // 100,
                    "random": True,
                }[strategy]
                recent = visited[-capacity:] if extra else visited
                assert goal == -9 or (allowed and goal in recent)
                assert row["terminated"] == (row["reward"] == 0) == (goal == achieved)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_each_strategy_learns(strategy, main, tmp_path):
    main(
        BITFLIP,
        "--bits",
        10,
        "--steps",
        30_000,
        "--evaluations",
        3,
        "--strategy",
        strategy,
        "--out",
        "a",
    )
    assert summary(tmp_path / "a")["score"] > (0.3 if strategy == "random" else 0.8)


def test_the_parts_are_found_by_key_and_actions_are_stretched_to_their_bounds():
    env = Env(robot(env="custom_envs:Point-v0"))
    observation, point = env.reset(0), env.gym.unwrapped
    np.testing.assert_allclose(observation, np.r_[point.at, point.at, point.goal], rtol=1e-6)
    for ours, theirs in ([-1, -1], [0, -1]), ([1, 1], [5, 3]), ([0, 0.5], [2.5, 2]):
        env.step(ours)
        assert point.last_action.tolist() == theirs


@pytest.mark.parametrize(
    ("name", "ends", "values"), [("Point", True, (-10, 0)), ("Hover", False, (0, 10))]
)
def test_termination_and_the_range_of_returns_follow_the_environment(name, ends, values):
    rng = np.random.default_rng(0)
    envs = VectorEnv(robot(env=f"custom_envs:{name}-v0"), rng)
    steps = [envs.step(rng.uniform(-1, 1, (1, 2)))[0] for _ in range(600)]
    assert np.abs([step.action for step in steps]).max() <= 1
    here = np.zeros((2, 2), np.float32)
    there = np.float32([[0, 0.1], [1, 1]])
    assert envs.goals.terminated(here, there).tolist() == [ends, False]
    assert envs.goals.reward(here, there).tolist() == [0 + (not ends), -1 + (not ends)]
    assert module("bitflip", "hindsight").value_range(envs.goals, 0.9) == pytest.approx(values)


@pytest.mark.parametrize("name", ["Point", "Hover"])
def test_any_goal_environment_is_learned(name, main, tmp_path):
    flags = "--steps", 3000, "--hidden", 32, 32, "--lr", 0.003, "--evaluations", 3
    assert main(ROBOTIC, "--env", f"custom_envs:{name}-v0", *flags, "--out", "run").code == 0
    assert summary(tmp_path / "run")["score"] > 0.8


def test_a_played_agent_has_its_normalizer_and_acting_never_moves_it(main, tmp_path):
    main(ROBOTIC, "--preset", "smoke", "--env", "custom_envs:Point-v0", "--out", "run")
    agents = []
    for seed in (1, 2):
        run = rehearse(
            module(ROBOTIC, "main").train,
            robot(env="custom_envs:Point-v0", hidden=(32,), seed=seed),
        )
        take_agent(run, tmp_path / "run")
        agents.append(run.agent)
    before = run.agent.normalizer.totals.copy()
    run.evaluator.final_scores(run.agent)
    run.agent.normalizer.recompute_stats()
    assert before[0, 0] > 0 and (run.agent.normalizer.totals == before).all()
    rows = np.random.default_rng(0).normal(size=(5, 6)).astype(np.float32)
    assert (agents[0].act(rows) == agents[1].act(rows)).all()


def test_learning_waits_for_the_first_episode(main, monkeypatch, tmp_path):
    monkeypatch.setenv("ENDLESS", "320")
    flags = "--preset", "smoke", "--env", "custom_envs:Point-v0", "--warmup", 0
    assert main(ROBOTIC, *flags, "--out", "run").code == 0
    assert summary(tmp_path / "run")["updates"] == 6 * 25  # the cycles at 350, 400, ..., 600


def test_the_wrong_kind_of_task_is_named(main, monkeypatch):
    for lesson, flags, message in [
        (BITFLIP, ("--env", "CartPole-v1"), "needs a goal environment"),
        (BITFLIP, ("--env", "custom_envs:Point-v0"), "use HER/robotic"),
        (BITFLIP, ("--rescale",), "--rescale"),
        (BITFLIP, ("--bits", 0), "--bits must be"),
        (BITFLIP, ("--capacity", 10**12), "GB of RAM"),
        (ROBOTIC, ("--env", "BitFlip-v0"), "use HER/bitflip"),
        (ROBOTIC, ("--env", "Pendulum-v1"), "needs a goal environment"),
        (ROBOTIC, ("--env", "custom_envs:NeedsInfo-v0"), "info['radius']"),
        (ROBOTIC, ("--train-every", 7), "must divide --cycle"),
    ]:
        result = main(lesson, *flags)
        assert result.code == 1 and message in result.output, result.output
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    output = main(ROBOTIC, "--env", "PandaAbsent-v3").output
    assert "pip install panda-gym" in output and "conda-forge pybullet" in output
    assert (
        "pip install mpi4py mpich"
        in main(ROBOTIC, "--env", "custom_envs:Point-v0", "--ranks", 2).output
    )


@needs_panda
def test_an_old_panda_id_names_the_new_one(main):
    assert "use PandaReach-v3" in main(ROBOTIC, "--env", "PandaReach-v2").output


@needs_panda
@pytest.mark.parametrize("task", ["Push", "PickAndPlace", "Slide"])
def test_a_panda_episode_depends_on_its_seed_alone_and_is_rewarded_as_panda_does(task, capfd):
    def shove(env, seed):
        """Drive the gripper into the object, so that the episode ends in contact."""
        observation, steps = env.reset(seed), []
        for _ in range(25):
            offset = observation[env.goals.state][-3:]
            action = np.r_[(20 * offset).clip(-1, 1), -1]  # with the fingers closed
            steps.append(env.step(action[: env.action_space.shape[0]]))
            observation = steps[-1][0]
        return steps

    used, fresh = (Env(robot(env=f"Panda{task}-v3")) for _ in range(2))
    assert capfd.readouterr().out == ""
    for seed in range(4):
        shove(used, seed)
    steps = shove(used, 9)
    observation = np.array([step[0] for step in steps])
    assert (observation == [step[0] for step in shove(fresh, 9)]).all()

    goals = used.goals
    achieved, desired = observation[:, goals.achieved], observation[:, goals.desired]
    assert np.ptp(achieved, axis=0).max() > 0.005  # the arm did move the object
    np.testing.assert_allclose(
        observation[:, goals.state][:, -3:], achieved - observation[:, :3], atol=1e-6
    )
    assert goals.reward(achieved, desired).tolist() == [step[1] for step in steps]
    assert goals.terminated(achieved, desired).tolist() == [step[2] for step in steps]
    assert goals.terminated(achieved, achieved).all()


@needs_panda
def test_some_push_episodes_start_solved_so_doing_nothing_scores():
    env = Env(robot(env="PandaPush-v3"))
    solved = 0
    for seed in range(300):
        env.reset(seed)
        solved += env.step([0, 0, 0])[2] and env.score == 1
    assert 0.03 < solved / 300 < 0.12
