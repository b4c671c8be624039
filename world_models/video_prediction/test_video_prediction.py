"""The checks, in the README's order. Run them with `rlcourse check .` or `pytest`."""

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete

from rlcourse.checks import check, expect, load, pick, require
from rlcourse.checks.fakes import fill, numbered, table, tensors
from rlcourse.checks.updates import expect_gradient, record_update
from rlcourse.fast import Adam

from agent import Agent
from config import Config
from evaluator import error_ratio
from memory import Clips, ReplayBuffer
from network import ActionTransform, blend

CASE = load(__file__, "foresight")
EPISODES = {"episodes": "frames 0 to 3, 10 to 12, 20 to 21 and 30 to 33, in rows 0 to 12"}
CONTEXT, FUTURE = (torch.tensor(CASE[name], dtype=torch.uint8) for name in ("seen", "future"))


def filled_buffer():
    memory = ReplayBuffer(20, (1,), 3)
    for first, steps in (0, 3), (10, 2), (20, 1), (30, 3):
        memory.add([numbered(first + t) for t in range(steps)])
    return memory


def make_agent():
    return Agent(Box(0, 255, (1, 4, 4), np.uint8), Discrete(3), Config(device="cpu", latent=2))


@check
def test_split():
    memory, given = filled_buffer(), EPISODES | {"length": 3}
    mistakes = {
        "a clip can run from one episode into the next": np.arange(11),
        "the last clip of each episode is missed": [0, 9],
    }
    expect("the starts", memory.starts(3), [0, 1, 4, 9, 10], given, mistakes)
    training, validation = memory.split(3, 2)
    mistakes = {"rows are held out, not whole episodes, so their frames are trained on": [1, 9]}
    expect("the validation starts", validation, [4, 9, 10], given | {"every": 2}, mistakes)
    mistakes = {"the validation episodes are trained on": [0, 1, 4, 9, 10]}
    expect("the training starts", training, [0, 1], given | {"every": 2}, mistakes)


@check
def test_clips():
    clips, given = filled_buffer().clips(np.array([0, 9]), 2, 2), EPISODES | {"starts": [0, 9]}
    expect("the context frames", clips.context[..., 0], [[0, 1], [30, 31]], given)
    expect("the future", clips.future[..., 0], [[2, 3], [32, 33]], given)
    given |= {"actions": "at frame f, f mod 3"}
    mistakes = {
        "each action is the one taken at its frame, not the one that led to it": [[2, 0]] * 2
    }
    expect("the actions", clips.action.argmax(2), [[1, 2]] * 2, given, mistakes)


@check
def test_action_transform():
    transform = ActionTransform(2, 2)
    transform.from_code, transform.out = table(CASE["from_code"].T), torch.nn.Identity()
    fill(transform.from_action, CASE["from_action"].T)
    found = transform(*(x[None] for x in tensors(CASE, "code", "action")))
    given = pick(CASE, "code", "action", "from_code", "from_action")
    mistakes = {"the action is added, so it shifts every state alike": [CASE["sum"]]}
    expect("the transformed code", found, [CASE["product"]], given, mistakes)


@check
def test_rollout():
    predictor = make_agent().predictor
    predictor.transform.forward = lambda code, action: code * action
    predictor.cell.forward = lambda change, code: code + change
    code = torch.tensor([[1.0]], requires_grad=True)
    codes = predictor.rollout(code, torch.tensor([[[1.0], [2.0], [3.0]]]))
    given = {"code": 1, "actions": [1, 2, 3], "transform": "code * a", "cell": "code + that"}
    mistakes = {"each step starts from the first code, not the last": [[[2], [3], [4]]]}
    expect("the codes", codes, [[[2], [6], [24]]], given, mistakes)
    (slope,) = torch.autograd.grad(codes[0, -1, 0], code, allow_unused=True)
    require(slope is not None, "the code is detached between steps")


@check
def test_blend():
    frame = blend(torch.tensor([1.5, 4.0]).view(1, 1, 2, 1, 1), torch.full((1, 1, 1, 1, 1), -2.0))
    mistakes = {"the mask is reversed": [CASE["reversed"]]}
    given = {"mask": 1.5, "new pixel": 4, "last": -2}
    expect("the pixel", frame.flatten(), [CASE["blended"]], given, mistakes)


def check_update(max_norm):
    agent, guesses = make_agent(), table(CASE["predicted"])
    agent.predictor = guesses
    agent.predictor.standardise = lambda frames: frames / 10
    agent.predict_standardised = lambda context, action: guesses(torch.eye(2)) / 10
    agent.optimizer = Adam(guesses.parameters())
    agent.max_norm = max_norm
    update = record_update(agent, lambda: agent.learn(Clips(CONTEXT, None, FUTURE)))

    mistakes = {"only the first step is trained": CASE["first_loss"] / 100}
    given = pick(CASE, "predicted", "future") | {"standardise": "divides by 10"}
    expect("the loss", update.result, CASE["loss"] / 100, given, mistakes)
    gradient = 2 * (CASE["predicted"] - CASE["future"]) / 100 / CASE["future"].size
    clipped = gradient * min(1, max_norm / np.linalg.norm(gradient))
    mistakes = {"the gradient is not clipped": gradient}
    given |= {"max_norm": max_norm}
    expect_gradient("the gradient", update.gradient(guesses.weight).T, clipped, given, mistakes)


@check
def test_update():
    for max_norm in (100.0, 0.1):
        check_update(max_norm)


@check
def test_error_ratio():
    mistakes = {
        "the ratio is upside down": 1 / CASE["ratio"],
        "the first step ahead is scored, not the last": CASE["first_step"],
        "the oldest context frame is repeated, not the newest": CASE["oldest_frame"],
    }
    ratio = error_ratio(*tensors(CASE, "predicted"), Clips(CONTEXT, None, FUTURE))
    given = {"context": CASE["seen"]} | pick(CASE, "future", "predicted")
    expect("the ratio", ratio, CASE["ratio"], given, mistakes)
