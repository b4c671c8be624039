"""The checks, in the README's order. Run them with `rlcourse check .` or `pytest`."""

import numpy as np
import torch
from gymnasium.spaces import Box

from rlcourse.checks import check, expect, load, pick
from rlcourse.checks.fakes import table, tensors
from rlcourse.checks.updates import expect_descent, expect_gradient, record_update
from rlcourse.fast import Adam
from rlcourse.parts.transitions import Transition

from agent import Agent
from config import Config
from memory import Dataset, farthest_points
from model import Model, condition, posterior

PARTICLE = load(__file__, "particles")
GIVEN = pick(PARTICLE, "start", "noise", "gamma") | {
    "controller": "a = -0.5 s",
    "model": "change = a with std 0.5, reward = -s^2, terminated = 0.25",
}


@check
def test_dataset():
    data = Dataset(4, 2, 1)
    data.add(Transition(np.array([1.0, 2]), [0.5], -3.0, np.array([4.0, 1]), False, True))
    given = {"step": "[1, 2] to [4, 1] by the action 0.5, for the reward -3, at a time limit"}
    expect("the size", data.size, 1, given)
    expect("the input", data.inputs[0], [1, 2, 0.5], given)
    mistakes = {
        "the output is the next state, not the change": [4, 1, -3, 0],
        "a time limit is taken for the end of the task": [3, -1, -3, 1],
    }
    expect("the output", data.outputs[0], [3, -1, -3, 0], given, mistakes)


@check
def test_farthest_points():
    inputs = np.array([[0.0], [1], [4], [9], [10]])
    mistakes = {"the distance is to the last row taken, not to the nearest of all": [4, 0, 4]}
    expect("the rows", farthest_points(inputs, 3), [4, 0, 2], {"inputs": inputs[:, 0]}, mistakes)


@check
def test_condition():
    case = load(__file__, "regression")
    covariance, noise, outputs = tensors(case, "covariance", "noise", "outputs")
    weights, root = condition(covariance[None], noise.view(1, 1), outputs[None])
    given = pick(case, "covariance", "noise", "outputs")
    mistakes = {"the noise is not added to the diagonal": [case["noiseless"]]}
    expect("the weights", weights, [case["weights"]], given, mistakes)
    expect("L^-1", root, [case["root"]], given, {"this is L, not its inverse": [case["lower"]]})


@check
def test_fit():
    data = Dataset(6, 1, 1)
    for state, action in np.random.default_rng(0).normal(size=(6, 2, 1)):
        data.add(Transition(state, action, action[0] ** 2, np.sin(state) + action, False, False))
    gp = Model(2, 3, 6, linear=False)
    optimizer = Adam(gp.parameters())
    update = record_update(gp, lambda: gp.fit(data, optimizer, 1), [optimizer])

    inputs = ((torch.tensor(data.inputs) - gp.input_scale[0]) / gp.input_scale[1]).double()
    outputs = ((torch.tensor(data.outputs) - gp.output_scale[0]) / gp.output_scale[1]).double()
    covariance = gp.covariance(inputs, inputs) + gp.likelihood.noise.unsqueeze(2) * torch.eye(6)
    data_fit = (outputs.T * torch.linalg.solve(covariance, outputs.T)).sum(1)
    loss = (data_fit + covariance.logdet() + 6 * np.log(2 * np.pi)).mean() / (2 * 6)
    expect("the negative log marginal likelihood of each point", update.result, loss, {})
    expect_descent("the hyperparameters", update, gp.parameters(), loss)


@check
def test_posterior():
    case = load(__file__, "regression")
    names = "cross", "prior", "weights", "root"
    mean, variance = posterior(*(x[None] for x in tensors(case, *names)))
    expect("the mean", mean, [case["mean"]], pick(case, *names))
    mistakes = {
        "the data add to the variance, and should take from it": [case["added"]],
        "this is the prior's variance: the data have no effect": [case["prior"]],
    }
    expect("the variance", variance, [case["variance"]], pick(case, *names), mistakes)


def model(inputs):
    state, action = inputs.split(1, 1)
    mean = torch.cat([action, -state.square(), 0 * state + 0.25], 1)
    return mean, torch.full_like(mean, 0.5)


def make_agent():
    config = Config(device="cpu", gamma=float(PARTICLE["gamma"]), horizon=3)
    agent = Agent(Box(-9, 9, (1,)), Box(-1, 1, (1,)), config, np.random.default_rng(0))
    agent.controller = table(np.array([[PARTICLE["gain"]]]))
    agent.optimizer = Adam(agent.controller.parameters())
    return agent


@check
def test_imagine():
    agent, (start, noise) = make_agent(), tensors(PARTICLE, "start", "noise")
    total = agent.imagine(model, start.view(1, 1), noise.view(3, 1, 1))
    mistakes = {
        "the model's uncertainty is ignored": [PARTICLE["certain"]],
        "the change is taken for the next state": [PARTICLE["change_as_state"]],
        "rewards count in full after the task may have ended": [PARTICLE["never_ends"]],
        "the rewards are not discounted": [PARTICLE["undiscounted"]],
    }
    expect("the return", total, [PARTICLE["total"]], GIVEN, mistakes)
    (slope,) = torch.autograd.grad(total.sum(), agent.controller.weight, materialize_grads=True)
    mistakes = {"the state is detached, so no gradient flows back through the model": 0}
    expect(
        "its gradient in the controller's weight", slope.sum(), PARTICLE["slope"], GIVEN, mistakes
    )


def check_update(max_norm, gradient):
    agent = make_agent()
    agent.max_norm = max_norm
    agent.imagine = lambda model, start, noise: agent.controller(start)[:, 0] + 0 * noise[2, :, 0]
    update = record_update(agent, lambda: agent.learn(model, torch.tensor([[2.0], [4.0]])))
    given = {"imagine": "returns -0.5 s", "start": [2, 4], "max_norm": max_norm}
    expect("the mean return", update.result, -1.5, given)
    found = update.gradient(agent.controller.weight).sum()
    mistakes = {"the gradient is not clipped": -3}
    expect_gradient("the gradient", found, gradient, given, mistakes)


@check
def test_update():
    check_update(max_norm=100.0, gradient=-3)
    check_update(max_norm=1.0, gradient=-1)
