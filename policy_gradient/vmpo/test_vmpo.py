"""The checks, in the README's order. Run them with `rlcourse check .` or `pytest`."""

import numpy as np
import torch

from rlcourse.checks import check, expect, load, pick, require
from rlcourse.checks.fakes import SPACES, tensors

from agent import Agent
from config import Config
from trust import categorical_kl, gaussian_kl, trust_loss
from weighting import action_weights, temperature_loss, top_half

CASE = load(__file__, "weighting")
ADVANTAGE, ETA = tensors(CASE, "advantage", "eta")
BEST = ADVANTAGE[CASE["best"].astype(int)]
GIVEN = {"advantage": BEST, "eta": ETA}


@check
def test_weights():
    found = top_half(ADVANTAGE).sort().values
    mistakes = {"these are the lowest": [1, 3, 4], "these are all the positive ones": [0, 2, 3, 5]}
    expect("the top half", found, CASE["best"], pick(CASE, "advantage"), mistakes)
    weights = action_weights(BEST, ETA.clone().requires_grad_())
    mistakes = {"eta multiplies; it must divide": CASE["eta_multiplies"]}
    expect("psi", weights, CASE["psi"], GIVEN, mistakes)
    require(not weights.requires_grad, "a gradient flows through the weights")
    require(action_weights(BEST, ETA / 1000).isfinite().all(), "exp overflows: use softmax")


@check
def test_temperature():
    mistakes = {
        "the exponentials are summed, not averaged": CASE["dual_of_sum"],
        "the limit is left out": CASE["dual"] - CASE["eta"] * CASE["limit"],
    }
    loss = temperature_loss(BEST, ETA, CASE["limit"])
    expect("the loss", loss, CASE["dual"], GIVEN | pick(CASE, "limit"), mistakes)
    require(temperature_loss(BEST, ETA / 1000, 0.1).isfinite(), "exp overflows: use logsumexp")


@check
def test_policy_loss():
    config = Config(device="cpu", weights_kl=float(CASE["limit"]))
    agent = Agent(*SPACES, config, np.random.default_rng(0))
    agent.log_eta.detach().copy_(ETA.log())
    log_prob = tensors(CASE, "log_prob")[0].requires_grad_()
    loss = agent.policy_loss(log_prob, ADVANTAGE)
    mistakes = {
        "the worse half is imitated too": CASE["of_everything"],
        "the weights already add up to 1: sum, do not average": CASE["averaged"],
        "the temperature's loss is left out": CASE["loss"] - CASE["dual"],
    }
    given = pick(CASE, "advantage", "log_prob", "eta", "limit")
    expect("the loss", loss, CASE["loss"], given, mistakes)
    (slope,) = torch.autograd.grad(loss, agent.log_eta, allow_unused=True)
    expect("d loss / d log_eta", slope, CASE["eta_slope"], given)


@check
def test_kl():
    case, backwards = load(__file__, "divergences"), "the KL runs from the new policy to the old"
    old, old_log_std, new, log_std = tensors(case, "old", "old_log_std", "new", "log_std")
    given, mistakes = pick(case, "old", "new"), {backwards: case["categorical_reversed"]}
    expect("the categorical KL", categorical_kl(old, new), case["categorical"], given, mistakes)
    given, mistakes = given | pick(case, "old_log_std", "log_std"), {}
    mistakes[backwards] = case["gaussian_reversed"]
    found = gaussian_kl(old, old_log_std, new, log_std)
    expect("the Gaussian KL", found, case["gaussian"], given, mistakes)


@check
def test_trust_loss():
    given = {"kl": [0.5, 0.1], "alpha": [2.0, 3.0], "limit": [0.2, 0.4]}
    kl, alpha, limit = (x.requires_grad_() for x in tensors(given, *given))
    slopes = torch.autograd.grad(trust_loss(kl, alpha, limit), (kl, alpha), materialize_grads=True)
    mistakes = {"the two terms cancel: stop the gradients": [0, 0], "KL is rewarded": [-2, -3]}
    expect("d loss / d KL", slopes[0], [2, 3], given, mistakes)
    mistakes = {
        "alpha falls when the KL is over its limit": [0.3, -0.3],
        "the policy's charge trains alpha too": [0.2, 0.4],
    }
    expect("d loss / d alpha", slopes[1], [-0.3, 0.3], given, mistakes)
