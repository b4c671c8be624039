"""The checks, in the README's order. Run them with `rlcourse check .` or `pytest`."""

import numpy as np
import torch
from gymnasium.spaces import Box
from torch.nn.functional import mse_loss

from rlcourse.checks import check, close, expect, load, pick, require
from rlcourse.checks.fakes import fill, give_critics, require_fresh_noise, tensors
from rlcourse.checks.updates import expect_descent, record_update
from rlcourse.parts.transitions import Batch

from agent import Agent
from config import Config
from squash import squashed_sample

CASE = load(__file__, "soft")
NOISE = tensors(CASE, "noise")[0][:, None]
GIVEN = pick(CASE, "alpha", "actor", "noise") | {
    "tables": "3 observations, 3 next observations, and for a critic its slope in the action"
}


def agent_and_batch(**settings):
    settings |= {name: float(CASE[name]) for name in ("gamma", "alpha")}
    config = Config(device="cpu", hidden=(), **settings)
    agent = Agent(Box(0, 1, (6,)), Box(-1, 1, (1,)), config, np.random.default_rng(0))
    fill(agent.actor[1], CASE["actor"])
    return agent, give_critics(agent, CASE)


@check
def test_squashing():
    case = load(__file__, "squashing")
    mean, log_std, noise = tensors(case, "mean", "log_std", "noise")
    action, log_prob = squashed_sample(mean.requires_grad_(), log_std, noise)
    given = pick(case, "mean", "log_std", "noise")
    expect("the action", action, case["action"], given, {"tanh is missing": case["unsquashed"]})
    if log_prob.shape == (2,) and close(log_prob[0], case["log_prob"][0], 1e-3):
        exact = close(log_prob[1], case["log_prob"][1], 1e-3)
        mistake = "1 - tanh(u)^2 rounds to 0 where u is large: use the softplus form"
        require(exact, mistake, expected=case["log_prob"], actual=log_prob)
    mistakes = {
        "the correction for tanh is missing": case["uncorrected"],
        "the correction for tanh has the wrong sign": case["wrong_sign"],
        "the action dimensions are averaged, not summed": case["averaged"],
    }
    expect("log pi(a)", log_prob, case["log_prob"], given, mistakes)
    require(action.requires_grad, "no gradient flows through the action: do not use .sample()")


@check
def test_exploration():
    actions = agent_and_batch()[0].explore(np.eye(6, dtype=np.float32)[[1] * 4000])
    given = {"mean": CASE["actor"][1, 0], "std": np.exp(CASE["actor"][1, 1])}
    expect("the shape of the actions", actions.shape, [4000, 1], given)
    require(np.abs(actions).max() < 1, "the action is not squashed by tanh")
    u = np.arctanh(actions)
    mistakes = {"there is no noise, or all rows share one noise sample": 0}
    expect("the std before the tanh", u.std(), given["std"], given, mistakes, tolerance=0.05)
    expect("the mean before the tanh", u.mean(), given["mean"], given, tolerance=0.07)


@check
def test_soft_target():
    agent, batch = agent_and_batch()
    mistakes = {
        "the target bootstraps past the end of the task": CASE["past_the_end"],
        "the next state's entropy is left out": CASE["no_entropy"],
        "entropy is penalised, not rewarded": CASE["entropy_punished"],
        "the higher of the twin critics is taken": CASE["higher"],
        "the online critics value the next state": CASE["online_critics"],
    }
    target = agent.td_target(batch, NOISE)
    given = GIVEN | pick(CASE, "gamma", "reward", "terminated", "target_critics")
    expect("the target", target, CASE["y"], given, mistakes)
    require(not target.requires_grad, "a gradient flows through the target")


@check
def test_actor_loss():
    agent, batch = agent_and_batch()
    loss, log_prob = agent.actor_loss(batch, NOISE)
    mistakes = {
        "the sign is reversed, so the actor seeks the worst action": -CASE["actor_loss"],
        "the entropy is left out": CASE["actor_no_entropy"],
        "entropy is penalised, not rewarded": CASE["actor_punished"],
        "the target critics value the action": CASE["actor_targets"],
    }
    given = GIVEN | pick(CASE, "critics")
    expect("the loss", loss, CASE["actor_loss"], given, mistakes)
    expect("log pi(a | s)", log_prob, CASE["log_prob"], given)
    weights = agent.actor[1].weight, agent.log_alpha
    gradient, leak = torch.autograd.grad(loss, weights, allow_unused=True)
    require(leak is None, "the actor's loss trains the temperature: use self.alpha()")
    right = gradient is not None and close(gradient.T, CASE["actor_gradient"])
    require(right, "the gradient must flow through both the action and its log-probability")


@check
def test_temperature():
    agent, _ = agent_and_batch()
    log_prob = tensors(CASE, "log_prob")[0].requires_grad_()
    inputs = agent.log_alpha, log_prob
    slope, leak = torch.autograd.grad(agent.alpha_loss(log_prob), inputs, allow_unused=True)
    mistakes = {
        "alpha rises when the entropy is already too high": -CASE["alpha_slope"],
        "the target entropy has the wrong sign": CASE["alpha_wrong_target"],
        "the loss multiplies by alpha; here it takes log_alpha": CASE["alpha"]
        * CASE["alpha_slope"],
    }
    given = pick(CASE, "log_prob") | {"target_entropy": -1}
    expect("d loss / d log_alpha", slope, CASE["alpha_slope"], given, mistakes)
    require(leak is None, "the temperature's loss trains the actor: detach log_prob")


def record_samples(agent):
    """A list that gains the observations and the noise of each call to `agent.sample`."""
    calls, sample = [], agent.sample

    def recording(observation, noise):
        calls.append((observation, noise))
        return sample(observation, noise)

    agent.sample = recording
    return calls


def last_noise(calls, observation):
    noises = [noise for seen, noise in calls if torch.equal(seen, observation)]
    require(noises, "the update must call both td_target and actor_loss")
    return noises[-1]


@check
def test_update():
    agent, batch = agent_and_batch(tau=0.5, lr=0.1)
    metrics = agent.learn(batch._replace(terminated=torch.ones(3, dtype=torch.bool)))
    names = {"critic_loss", "actor_loss", "entropy", "alpha"}
    named = isinstance(metrics, dict) and names <= metrics.keys()
    require(named, f"return a dict of metrics, with the keys {sorted(names)}")
    given = pick(CASE, "critics", "action", "reward") | {"terminated": "all"}
    mistakes = {"the two losses are averaged, not summed": CASE["final_critic_loss"] / 2}
    expect("the critics' loss", metrics["critic_loss"], CASE["final_critic_loss"], given, mistakes)
    old, new = CASE["target_critics"][1], agent.critics[1].head.weight[0].detach().numpy()
    mistakes = {
        "the targets do not move: are polyak's arguments swapped?": old,
        "the targets are copied, not averaged": new,
    }
    found = agent.target_critics[1].head.weight[0]
    expect("the second target critic", found, (old + new) / 2, {"tau": 0.5}, mistakes)

    agent, batch = agent_and_batch(entropy=False, lr=0.1)
    calls = record_samples(agent)
    batch = Batch(*(column.repeat_interleave(300, 0) for column in batch))
    metrics = agent.learn(batch)
    states = batch.next_observation, batch.observation
    require_fresh_noise([last_noise(calls, observation) for observation in states])
    require(close(agent.log_alpha.exp(), CASE["alpha"]), "alpha moves without config.entropy")
    expect("the temperature without config.entropy", metrics["alpha"], 0, {})


@check
def test_update_gradients():
    agent, batch = agent_and_batch()
    calls = record_samples(agent)
    update = record_update(agent, lambda: agent.learn(batch))

    before_polyak, _ = agent_and_batch()
    target = before_polyak.td_target(batch, last_noise(calls, batch.next_observation))
    for critic in agent.critics:
        loss = mse_loss(critic(batch.observation, batch.action), target)
        mistakes = {"one of the twin critics is not trained": 0 * loss}
        expect_descent("a critic's loss", update, critic.parameters(), loss, mistakes)

    loss, log_prob = agent.actor_loss(batch, last_noise(calls, batch.observation))
    mistakes = {"the actor is not trained": 0 * loss}
    expect_descent("the actor's loss", update, agent.actor.parameters(), loss, mistakes)
    expect("the metric actor_loss", update.result["actor_loss"], loss, {})
    expect("the metric entropy", update.result["entropy"], -log_prob.mean(), {})

    loss = agent.alpha_loss(log_prob)
    mistakes = {"the temperature is not trained": 0 * loss}
    expect_descent("the temperature's loss", update, [agent.log_alpha], loss, mistakes)
