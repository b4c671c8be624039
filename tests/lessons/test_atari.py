"""The real emulator, frame for frame against Gymnasium's preprocessing, and the replay buffer."""

import tracemalloc
from dataclasses import replace
from itertools import islice
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
import torch

from rlcourse import ram
from rlcourse.envs.adapter import Env
from rlcourse.envs.vector import VectorEnv
from rlcourse.parts.n_step import NStepWindow
from rlcourse.parts.transitions import Transition
from rlcourse.storage import checkpoint, state
from rlcourse.training.evaluation import play_episode
from rlcourse.training.saved_agents import rehearse
from tests.harness import module, summary

pytest.importorskip("ale_py")


@pytest.mark.parametrize("game", ["SpaceInvaders", "Breakout"])
def test_frames_and_rewards_are_gymnasiums(game):
    w, name = module("atari", "wrappers"), f"{game}NoFrameskip-v4"
    ours = w.Stack(w.Shrink(w.RepeatAndMax(w.NoOps(gym.make(name, **w.EMULATOR)))))
    theirs = gym.wrappers.FrameStackObservation(gym.wrappers.AtariPreprocessing(gym.make(name)), 4)
    rng, total = np.random.default_rng(0), 0
    for seed in range(2):
        np.testing.assert_array_equal(ours.reset(seed=seed)[0], theirs.reset(seed=seed)[0])
        while True:
            action = rng.integers(4)
            mine, other = ours.step(action), theirs.step(action)
            assert mine[1:4] == other[1:4]
            if mine[2]:  # there Gymnasium shows a frame from before the end
                break
            np.testing.assert_array_equal(mine[0], other[0])
            total += mine[1]
    assert total > 0


@pytest.mark.parametrize("lesson", ["atari", "a2c", "ppo"])
def test_learning_sees_lives_and_clipped_rewards_and_the_score_is_the_whole_raw_game(lesson):
    config = replace(module(lesson, "main").Config(), env="SpaceInvadersNoFrameskip-v4")
    env, rng, steps = Env(config), np.random.default_rng(0), []
    env.reset(0)
    while not env.over:
        steps.append(env.step(rng.integers(6)))
    rewards, ram_bytes = [step[1] for step in steps], env.gym.unwrapped.ale.getRAM()
    assert sum(step[2] for step in steps) == 3 and set(rewards) == {0, 1}
    assert env.score == int(f"{ram_bytes[102]:x}{ram_bytes[104]:02x}") > sum(rewards)  # on screen


@pytest.mark.parametrize("lesson", ["a2c", "ppo"])
def test_the_policy_gradients_atari_presets_run(lesson, main, tmp_path):
    flags = ("--steps", 64, "--num-envs", 2, "--rollout", 8, "--evaluations", 1, "--hidden", 16)
    flags += ("--eval-episodes", 1, "--final-episodes", 1)
    assert main(lesson, "--preset", "atari", *flags, "--out", "run").code == 0
    assert summary(tmp_path / "run")["updates"] > 0


def test_a_fixed_policy_is_scored_on_different_games_that_can_be_replayed():
    env = Env(module("atari", "main").Config())
    agent = SimpleNamespace(act=lambda stacks: np.ones(len(stacks), int))

    def game(seed):
        return np.array([step.action for step in islice(play_episode(env, agent, seed), 300)])

    games = [game(seed).tobytes() for seed in range(10)]
    assert len(set(games)) >= 8 and game(3).tobytes() == games[3]


def test_a_game_is_restored_from_its_seed_and_actions():
    config = replace(module("atari", "main").Config(), env="ALE/Breakout-v5", num_envs=1)
    first, second = (VectorEnv(config, np.random.default_rng(0)) for _ in range(2))
    for _ in range(90):
        first.step(first.random_actions())
    second.load_state_dict(first.state_dict())
    assert second.restored_exactly


@pytest.mark.parametrize("seed", range(12))
def test_every_sampled_transition_is_one_that_happened(seed):
    """Random games, lives and time limits, in a ring that wraps many times."""
    rng = np.random.default_rng(seed)
    envs, n, depth = rng.integers(1, 4, 3).tolist()
    space = gym.spaces.Box(0, 255, (depth, 4), np.uint8)
    windows, plain = ([NStepWindow(n, 0.5) for _ in range(envs)] for _ in range(2))
    capacity = 4 * envs * (depth + n) + int(rng.integers(1, 30))
    memory = module("atari", "memory").PrioritizedReplayBuffer(capacity, space, windows, 0.6, rng)

    def frame():
        return rng.integers(256, size=(1, 4), dtype=np.uint8)

    stacks, truth = [frame().repeat(depth, 0) for _ in range(envs)], {}
    for _ in range(150):
        for env in range(envs):
            following, (life, over, limit) = np.r_[stacks[env][1:], frame()], rng.random(3) < 0.12
            step = Transition(stacks[env], env, rng.random(), following, life or over, limit)
            memory.add(env, step)
            truth |= {whole.observation.tobytes(): whole for whole in plain[env].push(step)}
            stacks[env] = frame().repeat(depth, 0) if over or limit else following
        if memory.ready:
            batch, slots, weights = memory.sample(6, 0.5)
            for row in zip(*(column.numpy() for column in batch), strict=True):
                real = truth[row[0].tobytes()]
                assert (row[1], row[4], row[5]) == (real.action, real.terminated, real.steps)
                assert row[2] == pytest.approx(real.reward) and (row[3] == real[3]).all()
            assert 0 < weights.min() <= weights.max() == 1
            memory.update_priorities(slots, rng.normal(size=6) * (rng.random() < 0.8))


def test_a_million_transitions_fit_in_7_5_gb_and_saving_does_not_copy_them(tmp_path):
    def memory(capacity):
        space, windows = gym.spaces.Box(0, 255, (4, 84, 84), np.uint8), [NStepWindow(1, 0.9)]
        kind = module("atari", "memory").PrioritizedReplayBuffer
        return kind(capacity, space, windows, 0.6, np.random.default_rng(0))

    with ram.buffers_stay_empty():
        million = memory(1_000_000)
    arrays = million.frames.pixels, million.frames.previous, million.rows, million.tree
    assert 84 * 84 * 1e6 < sum(array.nbytes for array in arrays) < 7.5e9

    del million, arrays
    full, empty = memory(10_000), memory(10_000)
    full.frames.pixels[:] = 7
    tracemalloc.start()
    checkpoint.save(tmp_path, {"memory": state.capture(full)})
    with checkpoint.load(tmp_path) as saved:
        state.restore(empty, saved["memory"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < full.frames.pixels.nbytes / 5 and empty.frames.pixels.min() == 7


def test_the_replay_buffers_size_is_stated_or_refused_before_training(main, tmp_path):
    smoke = ("--preset", "smoke", "--env", "custom_envs:Grey-v0", "--steps", 120)
    output = main("atari", *smoke, "--capacity", 100_000, "--out", "run").output
    assert output.index("GB of RAM") < output.index("step 0 of")
    for flags, message in [
        (("--capacity", 10**9), "needs 7,0"),
        (("--capacity", 40), "--capacity must be above"),
        (("--env", "CartPole-v1"), "PER/proportional"),
        (("--hidden", 8, 8), "one size"),
    ]:
        result = main("atari", *flags)
        assert result.code == 1 and message in result.output
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_pongs_background_becomes_0_and_its_sprites_remain():
    script = module("PER/atari", "main")
    run = rehearse(script.train, replace(script.PRESETS["pong"], num_envs=4, device="cpu"))
    frames = torch.tensor(run.episode(60)[-1].observation[None])
    assert 0 < (run.agent.online[0](frames).abs() > 0.1).float().mean() < 0.03
