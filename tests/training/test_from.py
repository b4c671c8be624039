"""Taking an agent further: --from, --play --env, --env-kwargs and --label."""

import json
import re

import pytest

from rlcourse.storage import checkpoint
from tests.harness import metrics, slow_except, summary

DQN, PPO, SMOKE = "DQN/dqn", "policy_gradient/ppo", ("--preset", "smoke")
STAND_STILL = ("--steps", 8, "--evaluations", 1)  # too few steps for an update


def config(folder):
    return json.loads((folder / "config.json").read_text())


def played(result):
    assert result.code == 0, result.output
    return float(re.search(r"mean (\S+),", result.output)[1])


@pytest.mark.parametrize(("flags", "field"), [((), "score"), (("--best",), "best_score")])
def test_a_new_run_starts_from_the_agent_and_leaves_the_old_run_alone(flags, field, main, tmp_path):
    main(DQN, *SMOKE, "--gamma", 0.9, "--steps", 1_500, "--final-episodes", 20, "--out", "first")
    first = summary(tmp_path / "first")
    before = {path: path.read_bytes() for path in (tmp_path / "first").iterdir()}
    assert main(DQN, "--from", "first", *flags, *STAND_STILL, "--out", "next").code == 0
    assert summary(tmp_path / "next")["score"] == first[field]
    assert config(tmp_path / "next")["gamma"] == 0.9
    assert config(tmp_path / "next")["from"]["step"] == (first["best_step"] if flags else 1_500)
    assert {path: path.read_bytes() for path in (tmp_path / "first").iterdir()} == before


def test_the_normalizer_comes_along_and_training_goes_further(main, tmp_path):
    main(PPO, *SMOKE, "--steps", 4_096, "--clip", 0.2, "--epochs", 6, "--out", "first")
    main(PPO, "--from", "first", *STAND_STILL, "--out", "same")
    assert summary(tmp_path / "same")["score"] == summary(tmp_path / "first")["score"]
    main(PPO, "--from", "first", "--seed", 1, "--out", "further")
    start, further = (metrics(tmp_path / name)[0]["train_score"] for name in ("first", "further"))
    assert float(further) > 2 * float(start)


@slow_except("dqn")
def test_it_resumes_without_the_earlier_run(one, main, tmp_path):
    main(one, *SMOKE, "--out", "first")
    assert main(one, "--from", "first", "--out", "whole").code == 0
    assert metrics(tmp_path / "whole") != metrics(tmp_path / "first")
    (tmp_path / "first").rename(tmp_path / "gone")
    (tmp_path / "run").mkdir()
    for name in ("config.json", checkpoint.FIRST_AGENT):
        assert main(one, "--resume", "run").code == 1
        (tmp_path / "run" / name).write_bytes((tmp_path / "whole" / name).read_bytes())
    assert main(one, "--resume", "run").code == 0
    assert metrics(tmp_path / "run") == metrics(tmp_path / "whole")


def test_several_seeds_start_from_one_agent(main, tmp_path):
    main(DQN, *SMOKE, "--out", "first")
    assert (
        main(
            DQN, "--from", "first", *STAND_STILL, "--seeds", 2, "--label", "on", "--out", "both"
        ).code
        == 0
    )
    assert summary(tmp_path / "both")["scores"][0] == summary(tmp_path / "first")["score"]
    assert config(tmp_path / "both/seed_1")["label"] == "on"
    assert "Choose one" in main(DQN, "--from", "both").output


def test_an_agent_is_scored_and_fine_tuned_on_a_variant(main, tmp_path):
    main(DQN, *SMOKE, "--out", "run")
    variant = ("--env-kwargs", "sutton_barto_reward=true")  # only a fall pays, and it pays -1
    assert played(main(DQN, "--play", "run", *variant)) == -1
    assert played(main(DQN, "--play", "run", "--env-kwargs", "max_episode_steps=3")) == 3
    assert played(main(DQN, "--play", "run", "--env", "CartPole-v0")) > 8
    main(DQN, "--from", "run", *variant, "--num-envs", 4, "--out", "tuned")
    assert float(metrics(tmp_path / "tuned")[-1]["train_score"]) == -1
    assert played(main(DQN, "--play", "tuned")) == -1


def test_bad_input_gets_one_message_and_leaves_nothing(main, tmp_path):
    main(DQN, *SMOKE, "--out", "run")
    for flags, message in [
        (("--from", "run", "--env", "Acrobot-v1"), r"Box\(4,\).*Box\(6,\).*same spaces"),
        (("--play", "run", "--env", "Acrobot-v1"), "same spaces"),
        (("--from", "run", "--hidden", 8), "does not fit"),
        (("--from", "nowhere"), "no such folder"),
        (("--from", "run", "--resume", "run"), "cannot be combined"),
        (("--resume", "run", "--steps", 9_000), "use --from"),
        (("--best",), "--play"),
        (("--label", "two\nlines"), "--label must be"),
        (("--env-kwargs", "max_episode_steps=abc"), "cannot be made with --env-kwargs"),
        (("--env", "FrozenLake-v1", "--env-kwargs", "map_name=5x5"), "cannot be made with"),
        (("--env-kwargs", "gravity"), "KEY=VALUE"),
        (("--env-kwargs", "colour=red"), "unexpected keyword argument 'colour'.*--env-kwargs"),
    ]:
        result = main(DQN, *flags)
        assert result.code == 1 and re.search(message, result.output), (flags, result.output)
        assert [path.name for path in tmp_path.iterdir()] == ["run"]
