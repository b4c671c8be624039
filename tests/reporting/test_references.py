"""The reference curves describe today's defaults, and the verdict is calibrated on them."""

import re
from dataclasses import asdict, replace

import numpy as np
import pytest

from rlcourse.reporting import reference
from rlcourse.settings import experiment
from rlcourse.storage import run_folder
from rlcourse.training.saved_agents import rehearse
from tests.harness import TRAINING, case, every_training_lesson, module, python, summary

every_reference = pytest.mark.parametrize(
    ("one", "known"),
    [
        case(one, known, id=f"{one.name}-{known.preset}")
        for one in TRAINING
        for known in reference.load(one)
    ],
)

# Their last agents vary so much that a correct run is behind more often, as the docs say.
UNSTEADY = {
    ("DQN/r2d1", "default"),
    ("PER/ranked", "default"),
    ("PER/proportional", "default"),
    ("PER/atari", "default"),
    ("policy_gradient/a2c", "default"),
    ("policy_gradient/recurrent_ppo", "default"),
    ("world_models/dreamer", "cartpole_swingup"),
}


def settings_of(one, preset):
    return module(one.name, "main").PRESETS[one.preset if preset == "default" else preset]


@every_training_lesson
def test_every_target_has_a_reference(one):
    assert [known.preset for known in reference.load(one)] == list(one.targets)


@every_training_lesson
def test_every_default_has_a_baseline(one):
    assert reference.load(one)[0].baseline


@every_reference
def test_the_reference_was_made_with_todays_settings(one, known):
    settings = settings_of(one, known.preset)
    assert known.method.settings == experiment(asdict(settings))
    baseline = experiment(asdict(replace(settings, baseline=True).as_baseline()))
    assert not known.baseline or known.baseline.settings == baseline
    for runs in filter(None, (known.method, known.baseline)):
        assert runs.curves.shape == (len(runs.scores), len(runs.steps))
    assert reference.matching(one, asdict(replace(settings, seed=77))).preset == known.preset
    assert reference.matching(one, asdict(replace(settings, lr=0.123))) is None


@every_reference
def test_a_reference_seed_left_out_is_behind_no_more_often_than_a_target_may_be_missed(one, known):
    scores = known.method.scores
    if len(scores) == 1:
        pytest.skip("one seed")
    behind = 0
    for seed, score in enumerate(scores):
        others = replace(known.method, scores=scores[:seed] + scores[seed + 1 :])
        behind += reference.verdict(replace(known, method=others), score) == "behind"
    allowed = len(scores) >= 5  # one in ten, or for a long run one in five
    assert (behind > allowed) == ((one.name, known.preset) in UNSTEADY)


@pytest.mark.slow
@every_reference
def test_an_agent_that_has_not_learned_is_behind(one, known):
    assert reference.verdict(known, known.random_score) == "behind"
    if known.method.settings["env"].startswith("dm_control/"):
        pytest.importorskip("shimmy")
    for seed in range(2 if one.extras or known.preset != "default" else 10):  # those are slower
        settings = replace(
            settings_of(one, known.preset),
            seed=seed,
            final_episodes=2 if "atari" in one.extras else 5,
            device="cpu",
        )
        run = rehearse(module(one.name, "main").train, settings)
        score = run.evaluator.final_scores(run.agent).mean()
        assert reference.verdict(known, score) == "behind"


def test_a_run_that_is_behind_says_what_to_check(main, monkeypatch, tmp_path):
    agent = module("DQN/dqn", "agent").Agent
    monkeypatch.setattr(agent, "learn", lambda self, batch: 0.0)
    output = main("DQN/dqn", "--out", "run").output
    assert summary(tmp_path / "run")["verdict"] == "behind"
    assert "rlcourse check" in output and "target 475, not met" in output


@pytest.mark.slow
@every_training_lesson
def test_the_default_meets_its_target_on_fresh_seeds(one, tmp_path):
    """9 of 10 for a run under 2 minutes, 4 of 5 under 10, and otherwise 2 of 3."""
    number, unit = one.time.split()
    minutes = float(number) / (60 if unit == "s" else 1)
    seeds = 10 if minutes < 2 else 5 if minutes < 10 else 3
    flags = ("--seed", 1000, "--seeds", seeds, "--out", tmp_path)
    python(one.folder / "main.py", *flags, timeout=7200)
    results = [summary(run) for run in run_folder.seed_folders(tmp_path)]
    print(one.name, [result["score"] for result in results])
    assert sum(result["score"] >= one.targets["default"] for result in results) >= seeds - 1
    assert sum(result["verdict"] == "on track" for result in results) >= seeds - 1


@pytest.mark.slow
@pytest.mark.parametrize("name", ["PER/ranked", "PER/proportional"])
def test_priorities_cross_the_cliffwalk_in_a_fifth_of_the_updates(name, tmp_path):
    script = module(name, "cliffwalk").__file__
    output = python(script, "--seed", 1000, "--out", tmp_path)
    print(output)
    uniform, prioritized = np.char.replace(
        re.search(r"^ +12 +(\S+) +(\S+)", output, re.M).groups(), ",", ""
    )
    assert float(uniform) >= 5 * float(prioritized)
    assert (tmp_path / "cliffwalk.png").exists()
