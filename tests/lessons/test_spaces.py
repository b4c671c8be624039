"""Every lesson on every common kind of space: it learns, or it refuses and names the space."""

import pytest
from space_envs import ACTIONS, OBSERVATIONS, STEPS

from rlcourse.errors import UserError
from rlcourse.training.saved_agents import rehearse
from tests.harness import every_training_lesson, module, slow_except, summary

VECTORS = ["Box", "Scalar", "Matrix", "Discrete", "MultiDiscrete", "MultiBinary", "Dict", "Tuple"]
NEVER = ["DictWithImage", "Text", "Sequence"]

# Enough for so easy a task. Other lessons take a twentieth of their general steps.
FLAGS = {
    "atari": "--steps 1000 --warmup 200 --n-step 1 --epsilon-steps 400 --capacity 2000 --hidden 64",
    "r2d1": "--steps 25000",
    "vpg": "--steps 20000",
    "option_critic": "--preset rooms --steps 10000",
    "ppo": "--steps 12000",
    "skills": "--preset plane --steps 3000 --warmup 300 --skills 2",
    "robotic": "--steps 1200",
    "ddpg": "--steps 2500",
    "sac": "--steps 1500 --warmup 300",
    "discrete_sac": "--steps 2000 --warmup 300",
    "gp_dynamics": "--preset smoke",
    "dreamer": "--steps 1000 --warmup 200 --action-repeat 1 --horizon 3 --sequence-length 4",
    "video_prediction": "--preset smoke --history 1 --horizon 1 --train-every 2",
}
# The score to beat, where it is not a return. Guessing earns half of each return.
BARS = {"bitflip": 0.9, "robotic": 0.9, "skills": 0.8, "video_prediction": 4}


def accepted(config, name):
    """What docs/own-environment.md promises."""
    observations = ["Image"] if name == "atari" else VECTORS + ["Image"] * config.images
    actions = {
        "discrete": ["Discrete", "MultiDiscrete", "MultiBinary"],
        "continuous": ["Box", "Scalar"],
    }
    actions["either"] = actions["discrete"] + actions["continuous"]
    return observations + NEVER * config.renders, actions[config.actions]


def cases(one):
    """Each observation with an action that fits, and each action with an observation that does."""
    config = module(one.name, "main").Config()
    observations, actions = accepted(config, one.folder.name)
    kind = "WithGoal" if config.goals else "TwoRewards" if config.vector_rewards else "Echo"
    kind = "Mirror" if one.folder.name in ("skills", "video_prediction") else kind
    pairs = [(x, actions[0]) for x in OBSERVATIONS] + [(observations[0], x) for x in ACTIONS]
    for observation, action in dict.fromkeys(pairs):
        fits = observation in observations and action in actions
        culprit = ACTIONS[action] if observation in observations else OBSERVATIONS[observation]
        yield f"space_envs:{kind}{observation}To{action}-v0", None if fits else culprit[0]


@every_training_lesson
def test_a_space_is_taken_or_refused_by_name(one):
    main = module(one.name, "main")
    for env, culprit in cases(one):
        config = main.Config(env=env, device="cpu")
        if culprit is None:
            assert rehearse(main.train, config).agent
            continue
        with pytest.raises(UserError, match=type(culprit).__name__):
            rehearse(main.train, config)


@slow_except()
def test_every_space_that_is_taken_is_learned(one, main, tmp_path):
    config, name = module(one.name, "main").Config(), one.folder.name
    flags = FLAGS.get(name, f"--steps {config.steps // 20}").split()
    flags += ["--evaluations", 5, "--eval-episodes", 10, "--final-episodes", 20, "--seed", 1000]
    scores = {}
    for number, (env, culprit) in enumerate(cases(one)):
        if culprit is None:
            result = main(one, "--env", env, *flags, "--out", number)
            assert result.code == 0, result.output
            scores[env.split(":")[1]] = round(summary(tmp_path / str(number))["score"], 2)
    print(one.name, scores)
    assert min(scores.values()) >= BARS.get(name, 0.8 * STEPS), scores
