"""With only --env and --steps, the median last agent of three seeds reaches each task's score."""

import pytest

from rlcourse.lesson import find
from tests.harness import python, summary

TASKS = [
    ("dqn", "Acrobot-v1", 100_000, -100),
    ("dqn", "FrozenLake-v1", 100_000, 0.7),
    ("dqn", "CliffWalking-v1", 50_000, -17),
    ("dqn", "Taxi-v4", 200_000, 7),
    ("dqn", "LunarLander-v3", 200_000, 220),
    ("ppo", "Acrobot-v1", 200_000, -100),
    ("ppo", "FrozenLake-v1", 300_000, 0.7),
    ("ppo", "CliffWalking-v1", 200_000, -17),
    ("ppo", "Taxi-v4", 1_000_000, 7),
    ("ppo", "LunarLander-v3", 500_000, 240),
    ("ppo", "LunarLanderContinuous-v3", 1_000_000, 240),
    ("ppo", "InvertedDoublePendulum-v5", 500_000, 9_100),
    ("sac", "InvertedDoublePendulum-v5", 30_000, 9_100),
    ("sac", "Reacher-v5", 100_000, -4.5),
    ("sac", "LunarLanderContinuous-v3", 200_000, 240),
    ("sac", "BipedalWalker-v3", 400_000, 280),
]


@pytest.mark.slow
@pytest.mark.parametrize(("lesson", "env", "steps", "target"), TASKS)
def test_the_general_settings_reach_the_score(lesson, env, steps, target, tmp_path):
    if env.startswith(("Lunar", "Bipedal")):
        pytest.importorskip("Box2D")
    flags = ("--env", env, "--steps", steps, "--seed", 2000, "--seeds", 3, "--out", tmp_path)
    python(find(lesson).folder / "main.py", *flags, timeout=7_200)
    result = summary(tmp_path)
    print(lesson, env, result["scores"])
    assert result["score"] >= target and result["verdict"] != "not learning"
