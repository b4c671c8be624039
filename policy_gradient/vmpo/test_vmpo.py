"""The checks, in the README's order. Run them with `rlcourse check .` or `pytest`."""

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete

from rlcourse.checks import check, expect, load, pick, require
from rlcourse.checks.fakes import SPACES, tensors
from rlcourse.checks.updates import expect_descent, record_update

from agent import Agent, Samples
from config import Config
from trust import categorical_kl, gaussian_kl, trust_region_loss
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
        "the KL bound is left out": CASE["dual"] - CASE["eta"] * CASE["bound"],
    }
    loss = temperature_loss(BEST, ETA, CASE["bound"])
    expect("the loss", loss, CASE["dual"], GIVEN | pick(CASE, "bound"), mistakes)
    require(temperature_loss(BEST, ETA / 1000, 0.1).isfinite(), "exp overflows: use logsumexp")


@check
def test_policy_loss():
    config = Config(device="cpu", weights_kl=float(CASE["bound"]))
    agent = Agent(*SPACES, config, np.random.default_rng(0))
    agent.log_eta.detach().copy_(ETA.log())
    log_prob = tensors(CASE, "log_prob")[0].requires_grad_()
    loss = agent.policy_loss(log_prob, ADVANTAGE)
    mistakes = {
        "the bottom half is fitted too": CASE["of_everything"],
        "the weights already add up to 1: sum, do not average": CASE["averaged"],
        "the temperature loss is left out": CASE["loss"] - CASE["dual"],
    }
    given = pick(CASE, "advantage", "log_prob", "eta", "bound")
    expect("the loss", loss, CASE["loss"], given, mistakes)
    (gradient,) = torch.autograd.grad(loss, agent.log_eta, allow_unused=True)
    expect("d loss / d log_eta", gradient, CASE["eta_gradient"], given)


@check
def test_kl():
    case = load(__file__, "divergences")
    backwards = "this is KL(pi || pi_old), not KL(pi_old || pi)"
    old, old_log_std, new, log_std = tensors(case, "old", "old_log_std", "new", "log_std")
    given = pick(case, "old", "new")
    mistakes = {backwards: case["categorical_reversed"]}
    expect("the categorical KL", categorical_kl(old, new), case["categorical"], given, mistakes)
    given |= pick(case, "old_log_std", "log_std")
    mistakes = {backwards: case["gaussian_reversed"]}
    found = gaussian_kl(old, old_log_std, new, log_std)
    expect("the Gaussian KL", found, case["gaussian"], given, mistakes)


@check
def test_trust_region_loss():
    given = {"kl": [0.5, 0.1], "alpha": [2.0, 3.0], "bound": [0.2, 0.4]}
    kl, alpha, bound = tensors(given, "kl", "alpha", "bound")
    loss = trust_region_loss(kl.requires_grad_(), alpha.requires_grad_(), bound)
    kl_gradient, alpha_gradient = torch.autograd.grad(loss, (kl, alpha), materialize_grads=True)
    mistakes = {"the two terms cancel: stop the gradients": [0, 0], "KL is rewarded": [-2, -3]}
    expect("d loss / d KL", kl_gradient, [2, 3], given, mistakes)
    mistakes = {
        "alpha falls when the KL is over its bound": [0.3, -0.3],
        "the KL penalty trains alpha too": [0.2, 0.4],
    }
    expect("d loss / d alpha", alpha_gradient, [-0.3, 0.3], given, mistakes)


def check_update(actions, action, trust_region):
    torch.manual_seed(0)
    config = Config(device="cpu", hidden=(4,), trust_region=trust_region)
    agent = Agent(Box(-1, 1, (3,)), actions, config, np.random.default_rng(0))
    for weight in [*agent.policy.parameters(), agent.log_eta, agent.log_alpha]:
        weight.detach().add_(0.3 * torch.randn_like(weight))  # away from the target policy
    batch = Samples(torch.randn(6, 3), action, ADVANTAGE, torch.randn(6))
    update = record_update(agent, lambda: agent.learn(batch))

    value_loss = (agent.critic(batch.observation)[:, 0] - batch.returns).square().mean() / 2
    expect_descent("the critic", update, agent.critic.parameters(), value_loss)

    old, new = agent.target.distribution, agent.policy.distribution
    old_outputs = agent.target.actor(batch.observation)
    outputs = agent.policy.actor(batch.observation)
    if isinstance(actions, Box):
        kl = gaussian_kl(old_outputs, old.log_std, outputs, new.log_std)
        bound = torch.tensor([config.policy_kl, config.spread_kl])
    else:
        kl = categorical_kl(old_outputs, outputs)
        bound = torch.tensor([config.policy_kl])
    policy_loss = agent.policy_loss(new.log_prob(outputs, action), ADVANTAGE)
    constraint = trust_region_loss(kl, agent.log_alpha.exp(), bound)
    if trust_region:
        loss = policy_loss + constraint
        mistakes = {
            "the trust region's loss is left out": policy_loss,
            "the trust region's loss is subtracted, not added": policy_loss - constraint,
        }
    else:
        loss = policy_loss
        mistakes = {"the trust region is on when it is switched off": policy_loss + constraint}
    expect_descent("the policy", update, agent.policy.parameters(), loss, mistakes)
    multipliers = [agent.log_eta, agent.log_alpha]
    expect_descent("[log_eta, log_alpha]", update, multipliers, loss, mistakes)


@check
def test_update():
    discrete = torch.tensor([0, 2, 1, 1, 0, 2])
    continuous = torch.linspace(-1, 1, 12).view(6, 2)
    check_update(Discrete(3), discrete, trust_region=True)
    check_update(Box(-1, 1, (2,)), continuous, trust_region=True)
    check_update(Discrete(3), discrete, trust_region=False)
