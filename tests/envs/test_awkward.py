"""An environment works, or is refused before training with its fault and the way out."""

import gymnasium as gym
import numpy as np
import pytest

import rlcourse
from rlcourse.commands.onnx import save_onnx
from rlcourse.envs.adapter import Env
from rlcourse.envs.vector import VectorEnv
from tests.deployment.loops import FromFile
from tests.harness import metrics, module, python, summary

ROUNDS = 6
BRIEF = ("--evaluations", 2, "--final-episodes", 30, "--out", "run")
STEPS = {"dqn": 3_000, "ppo": 8_192, "robotic": 1_200}


def env_of(name):
    return ("--env", name if "-" in name else f"awkward_envs:{name}-v0")


def trained(main, tmp_path, lesson, name, *flags):
    result = main(lesson, *env_of(name), "--steps", STEPS[lesson], *BRIEF, *flags)
    assert result.code == 0, result.output
    return summary(tmp_path / "run")["score"], result.output


@pytest.mark.parametrize(
    ("lesson", "name", "words"),
    [
        ("dqn", "RewardPair", ["2 rewards", "reward_space"]),
        ("dqn", "ForgottenReward", ["a number for a reward", "None"]),
        ("dqn", "ShortView", ["(7,)", "(4,)"]),
        ("dqn", "MissingKey", ["['cue', 'time']", "['cue']"]),
        ("dqn", "OutOfRange", ["Discrete(3)", "is 3"]),
        ("dqn", "FourValues", ["four values", "terminated", "truncated"]),
        ("dqn", "BareReset", ["(observation, info)"]),
        ("dqn", "NoSeed", ["seed=None"]),
        ("dqn", "NoSpace", ["action_space"]),
        ("ppo", "DarkBytes", ["uint8", "0 to 0.8", "255 *"]),
        ("sac", "AtLeast", ["both bounds", "ppo"]),
        ("dqn", "Switchboard", ["65,536", "ppo"]),
        ("dqn", "Forbidding", ["action mask", "ppo"]),
        ("a2c", "ForbiddingByProperty", ["action mask", "ppo"]),
        ("ppo", "Stalemate", ["no legal action"]),
        ("ppo", "LateMask", ["only some of the time"]),
        ("dqn", "EarlyMask", ["only some of the time"]),
        ("dqn", "RunningPole", ["NormalizeReward"]),
        ("dqn", "Exclusive", ["several instances", "port 5000"]),
        ("dqn", "Entangled", ["interfere"]),
        ("dqn", "RunningReward", ["NormalizeReward", "Remove it"]),
        ("dqn", "ClippedKelvin", ["NormalizeObservation", "Remove it"]),
        ("robotic", "Hearsay", ["same for any two goals"]),
        ("ppo", "MiniGrid-Fetch-5x5-N2-v0", ["mission", "FlatObsWrapper"]),
    ],
)
def test_a_fault_is_named_before_anything_is_written(main, tmp_path, lesson, name, words):
    result = main(lesson, *env_of(name))
    assert result.code == 1 and result.output.count("error:") == 1
    assert all(word in result.output for word in words), result.output
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("lesson", "name"),
    [
        *(
            ("dqn", x)
            for x in (
                "BoxedReward",
                "Tiles",
                "Layers",
                "Split",
                "GlobalDice",
                "Tensors",
                "Timestamps",
            )
        ),
        *(("ppo", x) for x in ("Tiles", "LooseLayers", "Split")),
    ],
)
@pytest.mark.filterwarnings("ignore:__array__")  # NumPy, on reading a tensor
def test_a_peculiar_environment_is_learned(main, tmp_path, lesson, name):
    assert trained(main, tmp_path, lesson, name)[0] == ROUNDS


def test_ppo_chooses_each_part_of_a_large_action_on_its_own(main, tmp_path):
    assert trained(main, tmp_path, "ppo", "Switchboard")[0] > 0.9 * ROUNDS


def test_an_action_with_one_bound_starts_on_its_inside(main, tmp_path):
    assert trained(main, tmp_path, "ppo", "AtLeast")[0] > -0.2 * ROUNDS  # at the bound, -1.5 each


def test_a_wrappers_running_statistics_give_way_to_the_runs_own(main, tmp_path):
    score, output = trained(main, tmp_path, "dqn", "RunningKelvin")
    assert score == ROUNDS and "NormalizeObservation is switched off" in output
    assert f"mean {ROUNDS}," in main("dqn", "--play", "run").output
    policy = rlcourse.load(tmp_path / "run")
    assert [policy(273 + 5 * row) for row in np.eye(4)] == [0, 1, 2, 3]


def test_a_mask_that_is_only_advice_is_mentioned(main, tmp_path):
    score, output = trained(main, tmp_path, "dqn", "Advising")
    assert score == ROUNDS and "policy_gradient/ppo does" in output


@pytest.mark.parametrize("name", [f"Forbidding{x}" for x in ("", "ByMethod", "InParts", "InView")])
def test_ppo_honours_a_mask_wherever_it_acts(main, tmp_path, name):
    assert trained(main, tmp_path, "ppo", name)[0] == ROUNDS  # an illegal action would raise
    first = metrics(tmp_path / "run")[0]
    assert float(first["entropy"]) < 0.75 * np.log(2)  # the update knows the mask
    assert float(first["kl"]) < 0.05  # and so do the old log-probabilities
    policies = [rlcourse.load(tmp_path / "run")]
    if name in ("Forbidding", "ForbiddingInView"):
        save_onnx(tmp_path / "run", tmp_path / "policy.onnx", False, None, None)
        policies.append(FromFile(tmp_path / "policy.onnx"))
    env = gym.make(f"{name}-v0", disable_env_checker=True)
    for policy in policies:
        for seed in range(12):
            policy.reset()
            observation, info = env.reset(seed=seed)
            mask = info.get("action_mask", env.unwrapped.legal())
            keywords = {} if name == "ForbiddingInView" else {"action_mask": mask}
            assert env.step(policy(observation, **keywords))[1] == 1


@pytest.mark.parametrize("flags", [(), ("--workers", 2), ("--env-kwargs", "fails=True")])
def test_every_environment_is_closed(main, tmp_path, monkeypatch, flags):
    (ledger := tmp_path / "ledger").mkdir()
    monkeypatch.setenv("LEDGER", str(ledger))
    arguments = ("a2c", *env_of("Logged"), "--steps", 400, *BRIEF, *flags)
    if "fails=True" in flags:
        with pytest.raises(ZeroDivisionError):  # and a learner's own bug keeps its traceback
            main(*arguments)
    else:
        assert main(*arguments).code == 0 and (tmp_path / "run/policy.gif").exists()
        assert main("a2c", "--play", "run").code == 0
        rlcourse.load(tmp_path / "run")
    assert not any(ledger.iterdir())


def test_a_goal_task_is_not_asked_about_goals_before_it_is_reset(main, tmp_path):
    score = trained(
        main, tmp_path, "robotic", "Walk", "--warmup", 100, "--hidden", 32, "--tau", 1, "--lr", 0.01
    )[0]
    assert score == 1 and summary(tmp_path / "run")["verdict"] == "learning"


def test_a_bug_in_a_constructor_keeps_its_traceback(main):
    with pytest.raises(TypeError, match="prot"):
        main("dqn", *env_of("Typo"))


def test_a_goal_tasks_further_parts_join_its_state():
    env = Env(module("robotic", "config").Config(env="awkward_envs:Lidar-v0"))
    here, *lidar = env.reset(0)[env.goals.state]
    assert lidar == [7, 8] and env.reset(0)[env.goals.achieved] == here


def test_hindsight_gives_compute_reward_each_steps_own_info():
    config = module("robotic", "config").Config(env="awkward_envs:Ditch-v0", units="keep")
    envs, rng = VectorEnv(config, np.random.default_rng(0)), np.random.default_rng(1)
    spaces = envs.observation_space, envs.action_space
    memory = module("robotic", "memory").HindsightReplayBuffer(
        500, *spaces, envs.goals, "future", 4, False, rng
    )
    episode = []
    for _ in range(400):
        episode += envs.step(envs.random_actions())
        if episode[-1].terminated or episode[-1].truncated:
            memory.add_episode(episode)
            episode = []
    rows = memory.sample(2_000)
    _, here, goal = rows["next_observation"][:, :3].T
    expected = np.where(np.abs(here) > 2, -30, (np.abs(here - goal) < 0.3) - 1)
    assert rows["reward"].tolist() == expected.tolist() and set(expected) == {-30, -1, 0}
    assert module("robotic", "hindsight").value_range(envs.goals, 0.9)[0] < -30


@pytest.mark.slow
@pytest.mark.parametrize(
    ("package", "lesson", "env"),
    [
        ("minatar", "DQN/dqn", "minatar:MinAtar/Breakout-v1"),
        ("gymnasium_robotics", "HER/robotic", "gymnasium_robotics:PointMaze_UMaze-v3"),
    ],
)
def test_other_packages_tasks_run_and_are_filmed(tmp_path, package, lesson, env):
    pytest.importorskip(package)
    flags = ("--env", env, "--steps", 1_200, "--evaluations", 1, "--out", tmp_path)
    python("-m", "rlcourse", "run", lesson, *flags)
    assert (tmp_path / "policy.gif").exists()
