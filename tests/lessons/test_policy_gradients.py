"""The policy-gradient lessons on awkward environments, and their formulas on random inputs."""

import importlib.util
import re
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
import torch

from rlcourse.envs.adapter import Env
from rlcourse.envs.features import Features
from rlcourse.parts import gae
from rlcourse.parts.transitions import Steps
from rlcourse.settings import Settings
from rlcourse.training import hardware
from rlcourse.training.saved_agents import rehearse
from tests.harness import metrics, module, summary, take_agent

ON_POLICY, OFF_POLICY = ["vpg", "a2c", "ppo", "recurrent_ppo"], ["ddpg", "sac"]
SMOKE = ("--preset", "smoke")
LONGER = {
    "vpg": ("--steps", 6000, "--rollout", 50, "--lr", 0.01, "--gamma", 0.5),
    "a2c": ("--steps", 8000, "--gamma", 0.5),
    "ppo": ("--steps", 4096, "--rollout", 16, "--epochs", 4, "--clip", 0.2, "--gamma", 0.5),
    "recurrent_ppo": ("--steps", 8192, "--epochs", 8, "--gamma", 0.5),
    "ddpg": ("--steps", 900, "--gamma", 0.5, "--batch-size", 32),
    "sac": ("--steps", 900, "--gamma", 0.5, "--batch-size", 32),
}


def trained(main, tmp_path, name, env, *flags):
    """The lower of a run's final score and its last evaluation."""
    result = main(name, *SMOKE, *LONGER[name], "--env", env, *flags, "--out", "run")
    assert result.code == 0, result.output
    last_evaluation = float(metrics(tmp_path / "run")[-1]["score"])
    return min(summary(tmp_path / "run")["score"], last_evaluation)


def saved_agent(name, folder, **settings):
    script = module(name, "main")
    run = rehearse(script.train, hardware.settle(replace(script.PRESETS["smoke"], **settings)))
    take_agent(run, folder)
    return run.agent


@pytest.mark.parametrize("name", ON_POLICY + OFF_POLICY)
def test_lopsided_action_bounds_are_learned(name, main, tmp_path):
    # A wide Gaussian is often clipped at the bounds, which draws its mean away from the spot.
    flags = ("--std", 0.2) if name in ON_POLICY else ()
    score = trained(main, tmp_path, name, "custom_envs:Lopsided-v0", *flags)
    assert score > -3  # the centre earns -12.5


@pytest.mark.slow
@pytest.mark.parametrize("name", ["vpg", "ppo", "sac"])
def test_a_matrix_of_huge_actions_and_one_step_episodes_are_learned(name, main, tmp_path):
    assert trained(main, tmp_path, name, "custom_envs:Huge-v0") > -0.3  # the centre earns -1


def test_unbounded_actions_are_learned_by_a_gaussian_and_refused_by_tanh(main, tmp_path):
    assert trained(main, tmp_path, "ppo", "custom_envs:Unbounded-v0") > -3  # 0 earns -12.5
    for name in OFF_POLICY:
        output = main(name, "--env", "custom_envs:Unbounded-v0").output
        assert "finite bounds" in output and "policy_gradient/ppo" in output


@pytest.mark.parametrize("name", ["Bytes", "Doubles", "Cells", "Nested"])
def test_random_and_constant_actions_clearly_miss_a_score_of_five(name):
    env, rng = Env(Settings(env=f"custom_envs:{name}-v0")), np.random.default_rng(0)

    def score(choices, seed):
        env.reset(seed)
        return sum(env.step(rng.choice(choices))[1] for _ in range(5))

    actions = list(range(env.action_space.n))
    for choices in [actions, *([action] for action in actions)]:
        assert 0 < np.mean([score(choices, seed) for seed in range(50)]) <= 3


@pytest.mark.parametrize("name", ON_POLICY)
@pytest.mark.parametrize("env", ["Doubles", "Nested"])
def test_discrete_spaces_of_any_kind_are_learned(name, env, main, tmp_path):
    flags = ("--steps", 3072, "--eval-episodes", 10)
    assert trained(main, tmp_path, name, f"custom_envs:{env}-v0", *flags) == 5


@pytest.mark.parametrize(
    ("name", "env", "flags"),
    [
        ("a2c", "Colour", ("--steps", 4000)),
        ("ppo", "Grey", ("--steps", 1536)),
        ("ppo", "Planes", ("--steps", 2048, "--encoder", "impala")),
    ],
)
def test_images_are_learned(name, env, flags, main, tmp_path):
    flags += ("--lr", 1e-3, "--gamma", 0.5, "--final-episodes", 20, "--eval-episodes", 10)
    assert trained(main, tmp_path, name, f"custom_envs:{env}-v0", *flags) == 5


@pytest.mark.parametrize(
    ("shape", "dtype", "plain", "brightest"),
    [
        ((10, 10, 6), np.uint8, (6, 10, 10), 255),
        ((4, 84, 84), np.uint8, (4, 84, 84), 255),
        ((9, 7), np.uint8, (1, 9, 7), 255),
        ((8, 6, 3), np.int64, (3, 8, 6), 1),
    ],
)
def test_images_arrive_channels_first_and_in_a_known_range(shape, dtype, plain, brightest):
    space = gym.spaces.Box(0, 255, shape, dtype)
    features = Features(space, module("ppo", "config").Config(units="keep"), gym.Env())
    found, observe = features.space, features.observe
    assert found.shape == observe(space.high).shape == plain
    assert (observe(space.high) == brightest).all() and observe(space.low).dtype == found.dtype


def test_without_entropy_the_temperature_stays_put(main, tmp_path):
    main("sac", *SMOKE, "--baseline", "--out", "run")
    assert saved_agent("sac", tmp_path / "run").log_alpha.exp().item() == pytest.approx(0.2)


@pytest.mark.parametrize("name", ["a2c", "ppo", "recurrent_ppo"])
def test_minigrid_runs(name, main, tmp_path):
    flags = ("--env", "MiniGrid-Empty-5x5-v0", "--steps", 512, "--evaluations", 1)
    assert main(name, *SMOKE, *flags, "--out", "run").code == 0
    assert summary(tmp_path / "run")["updates"] and (tmp_path / "run/policy.gif").exists()


def test_minigrid_cells_become_one_hot_codes():
    config = module("ppo", "main").PRESETS["doorkey"]
    raw, vector = gym.make(f"minigrid:{config.env}").reset(seed=3)[0], Env(config).reset(3)
    codes = np.split(vector[:-4].reshape(7, 7, 20), [11, 17], 2)
    assert (np.stack([code.argmax(2) for code in codes], 2) == raw["image"]).all()
    assert vector.sum() == 7 * 7 * 3 + 1 and vector[-4:].argmax() == raw["direction"]


@pytest.mark.parametrize("name", ON_POLICY + OFF_POLICY)
def test_what_a_lesson_cannot_take_is_refused_with_advice(name, main, tmp_path):
    refused = [("custom_envs:Words-v0", "Text")]
    if name not in ("a2c", "ppo"):
        refused.append(("custom_envs:Image-v0", r"\(8, 8, 3\).*policy_gradient/ppo"))
    if name in OFF_POLICY:
        refused.append(("CartPole-v1", r"Discrete\(2\).*DQN/dqn"))
        refused.append(("custom_envs:Buttons-v0", "MultiBinary"))
    cases = [(("--env", env), message) for env, message in refused]
    cases.append((("--workers", 99), "--workers cannot be more than --num-envs"))
    if name != "vpg":
        limit = "--capacity" if name in OFF_POLICY else "--rollout"
        cases.append(((limit, 10**12), f"GB of RAM.*Lower {limit}|{limit} must be"))
    for flags, message in cases:
        result = main(name, *flags)
        assert result.code == 1 and re.search(message, result.output), result.output
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ON_POLICY + OFF_POLICY)
def test_values_bootstrap_through_a_time_limit(name, main, tmp_path):
    """The true value is 4. Ending the task at the limit of two steps would give at most 1.75."""
    flags = {
        "a2c": ("--units", "keep"),
        "ppo": ("--no-normalize",),
        "recurrent_ppo": ("--no-normalize",),
        "sac": ("--no-entropy",),
    }
    trained(main, tmp_path, name, "custom_envs:Forever-v0", "--gamma", 0.75, *flags.get(name, ()))
    settings = {"normalize": False} if "ppo" in name else {}
    agent = saved_agent(name, tmp_path / "run", env="custom_envs:Forever-v0", **settings)
    x = torch.ones(1, 1)
    value = {
        "vpg": lambda: agent.network.value(x),
        "a2c": lambda: agent.network(x)[1],
        "ppo": lambda: agent.network(x)[1],
        "recurrent_ppo": lambda: agent.evaluate_steps(x, x, torch.zeros(1, 64))[1],
    }.get(name, lambda: agent.critics[0](x, 0 * x))()
    assert value.item() == pytest.approx(4, abs=0.5)


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("ppo", ("--num-envs", 1, "--rollout", 65, "--minibatch-size", 64)),
        ("ppo", ("--num-envs", 1, "--rollout", 1, "--steps", 50)),
        ("recurrent_ppo", ("--num-envs", 3, "--sequence-length", 1, "--minibatch-size", 47)),
    ],
)
def test_a_minibatch_of_one_is_harmless(name, flags, main, tmp_path):
    assert main(name, *SMOKE, *flags, "--out", "run").code == 0
    assert np.isfinite(float(metrics(tmp_path / "run")[-1]["value_loss"]))


@pytest.mark.parametrize("name", ["ppo", "recurrent_ppo"])
def test_playing_never_moves_the_normalizer(name, main, tmp_path):
    main(name, *SMOKE, "--env", "Pendulum-v1", "--units", "keep", "--out", "run")
    script = module(name, "main")
    run = rehearse(script.train, replace(script.PRESETS["smoke"], env="Pendulum-v1", device="cpu"))
    take_agent(run, tmp_path / "run")
    count, stretch = run.agent.normalizer.count, run.agent.normalizer.stretch.copy()
    with run.mode.applied():
        assert run.evaluator.final_scores(run.agent).mean() == summary(tmp_path / "run")["score"]
    assert count == run.agent.normalizer.count > 0 and (stretch != 1).all()
    assert (stretch == run.agent.normalizer.stretch).all()


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("ppo", ("--env", "Pendulum-v1")),
        ("recurrent_ppo", ("--cell", "gru")),
        ("recurrent_ppo", ("--cell", "lstm", "--env", "Pendulum-v1")),
    ],
)
def test_until_the_weights_move_every_ratio_is_one(name, flags, main, tmp_path):
    """So learning sees the states, masks and statistics that acting did."""
    main(name, *SMOKE, *flags, "--lr", 1e-30, "--out", "run")
    assert all(float(row["kl"]) < 1e-10 for row in metrics(tmp_path / "run"))


def test_a_clipped_reward_is_learned_from_and_the_raw_one_is_scored():
    class Clipping(module("ppo", "main").Config):
        def wrap(self, env):
            return gym.wrappers.ClipReward(env, -0.25, 0.25)

    env = Env(Clipping(env="custom_envs:Forever-v0"))
    for seed in range(2):
        env.reset(seed)
        assert [env.step([0.0])[1] for _ in range(2)] == [0.25, 0.25] and env.score == 2


@pytest.mark.slow
@pytest.mark.skipif(not importlib.util.find_spec("mujoco"), reason="no mujoco")
@pytest.mark.parametrize(("name", "preset"), [("ppo", "hopper"), ("sac", "halfcheetah")])
def test_mujoco_runs_resumes_and_leaves_no_log(name, preset, main, tmp_path, monkeypatch):
    monkeypatch.setattr("rlcourse.reporting.video.MOST_FRAMES", 2)
    env = module(name, "main").PRESETS[preset].env
    assert main(name, *SMOKE, "--env", env, "--out", "run").code == 0
    whole = metrics(tmp_path / "run")
    (tmp_path / "run/checkpoint.npz").unlink()
    assert "new episodes" not in main(name, "--resume", "run").output
    assert metrics(tmp_path / "run") == whole and [p.name for p in tmp_path.iterdir()] == ["run"]


@pytest.mark.parametrize("seed", range(20))
def test_return_formulas_agree_where_they_should(seed):
    rng = np.random.default_rng(seed)
    time, gamma = int(rng.integers(1, 30)), rng.random()
    reward, value, next_value = rng.normal(size=(3, time, 4))
    terminated, truncated = rng.random((2, time, 4)) < 0.15
    next_value[:-1] = np.where((terminated | truncated)[:-1], next_value[:-1], value[1:])

    def advantages(lam):
        return gae.advantages(reward, value, next_value, terminated, truncated, gamma, lam)

    tensors = map(torch.tensor, (reward, reward, terminated, truncated))
    n_step_returns = module("a2c", "agent").n_step_returns
    returns = n_step_returns(Steps(None, None, *tensors), torch.tensor(next_value), gamma).numpy()
    np.testing.assert_allclose(advantages(1.0) + value, returns, atol=1e-5)
    np.testing.assert_allclose(advantages(0.0), reward + gamma * next_value * ~terminated - value)

    last = next(iter(np.flatnonzero((terminated | truncated)[:, 0])), time - 1)
    beyond = next_value[last, 0] * ~terminated[last, 0]
    to_go = module("vpg", "memory").reward_to_go(reward[: last + 1, 0], gamma, beyond)
    np.testing.assert_allclose(to_go, returns[: last + 1, 0], atol=1e-5)
