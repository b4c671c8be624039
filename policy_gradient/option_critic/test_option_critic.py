"""The checks, in the README's order. Run them with `rlcourse check .` or `pytest`."""

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete

from rlcourse.checks import check, expect, load, pick, require
from rlcourse.checks.fakes import fill, tensors

from agent import Agent
from config import Config
from endings import Endings
from memory import NONE

CASE, MODEL = load(__file__, "arrivals"), load(__file__, "predictability")
OPTION, STATE = np.zeros(2, int), MODEL["state"].astype(int)


def agent_with(**settings):
    costs = {"epsilon": float(CASE["epsilon"]), "deliberation_cost": float(CASE["cost"])}
    config = Config(device="cpu", hidden=(), options=3, **costs, **settings)
    return Agent(Box(0, 1, (1,)), Discrete(3), config, np.random.default_rng(0))


def known_endings():
    endings = Endings(1, 3)
    endings.model[0], endings.marginal[0] = MODEL["model"], MODEL["marginal"]
    return endings


@check
def test_explore():
    agent, seen = agent_with(), np.ones((4000, 1), np.float32)
    fill(agent.network.critic[1], [0.0, 1.0, 0.0])
    fill(agent.network.ending[1], [np.log(1 / 3), 9.0, -9.0])
    fill(agent.network.actor[1], 30 * np.eye(3))
    given = {"Q": [0, 1, 0], "beta": [0.25, 1, 0], "epsilon": 0.3, "option o": "takes action o"}

    action, option, began = agent.explore(seen, np.zeros(4000, int))
    mistakes = {"beta is the chance of going on": 0.75, "options are chosen at every step": 1}
    expect("the share of option 0 that ends", began.mean(), 0.25, given, mistakes, tolerance=0.03)
    require((option[~began] == 0).all(), "an option that has not ended is replaced")
    require((action == option).all(), "the action is not from the present option's policy")

    _, option, began = agent.explore(seen, np.full(4000, NONE))
    require(began.all(), "an episode must begin with a new option")
    shares, mistakes = np.bincount(option, minlength=3) / 4000, {"epsilon is not used": [0, 1, 0]}
    expect("each new option's share", shares, [0.1, 0.8, 0.1], given, mistakes, tolerance=0.03)

    fill(agent.network.actor[1], np.zeros((3, 3)))
    action, _, began = agent.explore(seen, np.ones(4000, int))
    require(began.mean() > 0.99, "an option that ends and is chosen again has begun too")
    shares, mistakes = np.bincount(action, minlength=3) / 4000, {"no action is drawn": [1, 0, 0]}
    expect("each action's share", shares, [1 / 3] * 3, {"logits": 0}, mistakes, tolerance=0.03)


@check
def test_arrival():
    found = agent_with().on_arrival(CASE["values"].copy(), CASE["option"].astype(int), CASE["beta"])
    given = pick(CASE, "values", "option", "beta", "epsilon", "cost")
    mistakes = {
        "the deliberation cost is left out": "free",
        "the agent is paid for ending an option": "paid",
        "V forgets that some options are chosen at random": "greedy",
    }
    for k, what in enumerate(["U", "the advantage of staying"]):
        wrong = {name: CASE[field][k] for name, field in mistakes.items()}
        expect(what, found[k], CASE["judged"][k], given, wrong)


@check
def test_termination_loss():
    staying, logit = tensors(CASE, "judged")[0][1], tensors(CASE, "logit")[0].requires_grad_()
    for critic, right in (False, CASE["slope"]), (True, CASE["critic_slope"]):
        loss = agent_with(termination_critic=critic).termination_loss(logit, staying)
        given = {"logit": logit, "staying": staying, "termination_critic": critic}
        mistakes = {"options end where they are best": -right}
        expect("d loss / d logit", torch.autograd.grad(loss, logit)[0], right, given, mistakes)


@check
def test_final_states():
    endings = known_endings()
    final = endings.on_arrival(OPTION, STATE, MODEL["beta"])
    mistakes = {"the option cannot end where it has arrived": MODEL["model"][STATE]}
    expect("P(f)", final, MODEL["final"], pick(MODEL, "model", "state", "beta"), mistakes)
    require(np.allclose(endings.model[0], MODEL["model"]), "the model itself was changed")


@check
def test_predictability():
    mistakes = {
        "ending here is not compared with going on": MODEL["alone"],
        "the option is drawn to end where it seldom does": -MODEL["advantage"],
    }
    found = known_endings().advantage(OPTION, STATE, MODEL["final"])
    given = pick(MODEL, "marginal", "state", "final")
    expect("the advantage", found, MODEL["advantage"], given, mistakes)
