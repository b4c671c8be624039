"""The checks, in the README's order. Run them with `rlcourse check .` or `pytest`."""

import copy
import math
from types import SimpleNamespace

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete

from rlcourse.checks import check, close, expect, load, pick, require
from rlcourse.checks.fakes import SPACES, numbered, require_fresh_noise, tensors
from rlcourse.checks.updates import expect_descent, record_update

from agent import Agent
from behaviour import Behaviour, discount_weights, lambda_returns
from config import Config
from memory import SequenceReplayBuffer, Sequences
from network import symexp, symlog
from rssm import RSSM, kl_divergence
from world_model import WorldModel, balanced_kl_loss

ROLLOUT = load(__file__, "dreaming")
TOY = {"model": "h' = h + z + a; the prior's mean is 10 h' and the posterior's h' + e; std = 0.1"}


@check
def test_rows():
    memory = SequenceReplayBuffer(8, 1, SPACES[0], 1, np.random.default_rng(0))
    for step in numbered(0, 5), numbered(1, 6, truncated=True), numbered(7, 8, terminated=True):
        memory.add(0, step, np.array([step.reward / 10]))
    rows = memory.rows[: memory.written[0], 0]
    given = {
        "steps": "0 -> 1 -> 2, a time limit, 7 -> 8, the end; rewards 5, 6, 8; actions a tenth"
    }
    mistakes = {"a time limit does not begin a new episode": [0, 1, 2, 8]}
    expect("the observations", rows["observation"][:, 0], [0, 1, 2, 7, 8], given, mistakes)
    expect("first", rows["first"], [1, 0, 0, 1, 0], given)
    expect("the rewards", rows["reward"], [0, 5, 6, 0, 8], given)
    expect("the actions", rows["action"][:, 0], [0, 0.5, 0.6, 0, 0.8], given)
    mistakes = {"a time limit is taken for the end of the task": [0, 0, 1, 0, 1]}
    expect("terminated", rows["terminated"], [0, 0, 0, 0, 1], given, mistakes)


@check
def test_sequences():
    memory = SequenceReplayBuffer(12, 2, SPACES[0], 1, np.random.default_rng(0))
    for env, numbers in enumerate((range(9), range(100, 104))):  # the first ring has wrapped
        for number in numbers:
            memory.write(env, number, 0, 0, False, False)
    drawn = memory.sample(300, 3).observation[..., 0].numpy()
    expect("the shape", drawn.shape, [3, 300], {"length": 3, "batch_size": 300})
    broken = drawn[:, (np.diff(drawn, axis=0) != 1).any(0)]
    require(not broken.size, "a sequence crosses the write cursor", sequence=broken[:, :1].ravel())
    given = {"rings": "3 to 8 are left in one, and 100 to 103 in the other", "length": 3}
    mistakes = {"the newest row is never drawn": [3, 4, 5, 100]}
    require(drawn.max() >= 100 > drawn.min(), "one environment's rows are never drawn")
    expect("the starts", np.unique(drawn[0]), [3, 4, 5, 6, 100, 101], given, mistakes)


def toy_rssm():
    rssm, narrow = RSSM(1, 1, 1, 1), lambda mean: torch.cat([mean, 0 * mean - 50], 1)
    rssm.recurrent_step = lambda state, action: state.sum(1, keepdim=True) + action
    rssm.prior.forward = lambda h: narrow(10 * h)
    rssm.posterior.forward = lambda both: narrow(both.sum(1, keepdim=True))
    return rssm


@check
def test_rssm_steps():
    state = torch.tensor([[1.0, 2.0]])
    action, embedding, noise = torch.tensor([[[4.0]], [[20]], [[5]]])
    given = TOY | {"state": [1, 2], "action": 4, "e": 20, "noise": 5}
    mistakes = {"z is the mean, not a sample": [[7, 70]], "the prior reads the old h": [[7, 10.5]]}
    expect(
        "the imagined state", toy_rssm().imagine(state, action, noise), [[7, 70.5]], given, mistakes
    )
    seen, posterior = toy_rssm().observe(state, action, embedding, noise)
    mistakes = {
        "z is the mean, not a sample": [[7, 27]],
        "z is sampled from the prior": [[7, 70.5]],
    }
    expect("the observed state", seen, [[7, 27.5]], given, mistakes)
    expect("the posterior", posterior, [[27, -50]], given)


@check
def test_observe_sequence():
    action = torch.tensor([1.0, 2, 0, 4], requires_grad=True)
    first, zeros = torch.tensor([[False], [False], [True], [False]]), torch.zeros(4, 1, 1)
    states, posteriors = toy_rssm().observe_sequence(action.view(4, 1, 1), zeros + 10, first, zeros)
    given = TOY | {"action": [1, 2, 0, 4], "e": 10, "first": [0, 0, 1, 0], "noise": 0}
    mistakes = {
        "the state is carried into the next episode": [1, 14, 38, 90],
        "the state is reset after an episode's first frame, not before": [1, 14, 38, 4],
    }
    expect("h", states[:, 0, 0], [1, 14, 0, 14], given, mistakes)
    expect("the posteriors' means", posteriors[:, 0, 0], [11, 24, 10, 24], given)
    slope = torch.autograd.grad(states[1, 0, 0], action)[0][0]
    require(close(slope, 2), "the state is detached, so no gradient flows back in time")


@check
def test_kl():
    case = load(__file__, "divergence")
    posterior, prior = (x.requires_grad_() for x in tensors(case, "posterior", "prior"))
    given = pick(case, "posterior", "prior", "free_nats")
    mistakes = {
        "this is KL(p || q): the two are swapped": case["backwards"],
        "the latent's numbers are averaged, not summed": case["kl"] / 2,
    }
    expect("KL(q || p)", kl_divergence(posterior, prior), case["kl"], given, mistakes)
    loss = balanced_kl_loss(posterior, prior, float(case["free_nats"]))
    mistakes = {"the free nats are left out": case["no_free_nats"]}
    after_averaging = 0.8 * case["kl"].mean() + 0.2 * max(case["kl"].mean(), case["free_nats"])
    mistakes = {
        "the free nats are missing from each row: take the max, then the mean": after_averaging
    } | mistakes
    expect("the balanced loss", loss, case["balanced"], given, mistakes)
    slopes = [gradient[0, 0] for gradient in torch.autograd.grad(loss, (posterior, prior))]
    mistakes = {
        "nothing is detached, so the two move equally fast": case["unbalanced"],
        "the posterior is moved faster than the prior": -case["slopes"][::-1],
    }
    expect("its gradients in the first two means", slopes, case["slopes"], given, mistakes)


@check
def test_head_losses():
    case = load(__file__, "explaining")
    model = WorldModel(Box(0, 255, (1, 4, 4), np.uint8), 1, Config(device="cpu"))
    decoded, predicted, logit, reward, terminated = tensors(
        case, "decoded", "predicted", "logit", "reward", "terminated"
    )
    model.decoder.forward = lambda state: decoded.view(2, 1, 1, 2)
    model.reward.forward = lambda state: predicted[:, None]
    model.continuation.forward = lambda state: logit[:, None]
    frame = torch.tensor(case["frame"], dtype=torch.uint8).view(2, 1, 1, 2)
    losses = model.head_losses(torch.zeros(2, 1), frame, reward, terminated)
    mistakes = {
        "the pixels are averaged, which lets the KL loss dominate": case["reconstruction_loss"] / 2
    }
    expect(
        "the reconstruction loss",
        losses[0],
        case["reconstruction_loss"],
        pick(case, "frame", "decoded"),
        mistakes,
    )
    mistakes = {"the reward does not go through symlog": case["raw_reward"]}
    expect(
        "the reward's loss",
        losses[1],
        case["reward_loss"],
        pick(case, "reward", "predicted"),
        mistakes,
    )
    mistakes = {"the head learns terminated, not 1 - terminated": case["reversed"]}
    given = pick(case, "terminated", "logit")
    expect("the continuation's loss", losses[2], case["continuation_loss"], given, mistakes)


def small_agent(actions):
    """An agent whose weights are all random, so that every term has a gradient, and a batch."""
    torch.manual_seed(1)
    sizes = {"recurrent_size": 3, "latent": 2, "hidden": (4,), "horizon": 3, "dream_every": 2}
    config = Config(device="cpu", pixels=False, entropy_weight=0.5, free_nats=0.0, **sizes)
    agent = Agent(Box(-9, 9, (2,)), actions, config)
    for weight in [*agent.model.parameters(), *agent.behaviour.parameters()]:
        torch.nn.init.normal_(weight, std=0.5)
    agent.behaviour.scale.fill_(2.0)
    terminated = torch.tensor([[False, False], [False, True], [False, False], [False, False]])
    observation, action = torch.randn(4, 2, 2), torch.rand(4, 2, agent.actions)
    return agent, Sequences(
        observation, action, torch.randn(4, 2), terminated, terminated.roll(1, 0)
    )


def expect_clipped_descent(what, update, network, loss, max_norm, mistakes=None):
    weights = list(network.parameters())
    gradients = torch.autograd.grad(loss, weights, retain_graph=True, materialize_grads=True)
    norm = torch.cat([gradient.flatten() for gradient in gradients]).norm().item()
    mistakes = {"the gradient is not clipped": loss} | (mistakes or {})
    expect_descent(what, update, weights, loss * min(1, max_norm / norm), mistakes)


def check_model_update(max_norm):
    agent, batch = small_agent(Box(-1, 1, (1,)))
    model, config = agent.model, agent.config
    agent.model_max_norm = max_norm
    update = record_update(agent, lambda: agent.learn_dynamics(batch), [agent.model_optimizer])

    torch.manual_seed(0)
    states, posteriors = model.observe(batch)
    prior = model.rssm.prior(states[..., : config.recurrent_size])
    kl = balanced_kl_loss(posteriors, prior, config.free_nats)
    rows = (x.flatten(0, 1) for x in (states, batch.observation, batch.reward, batch.terminated))
    reconstruction, reward, continuation = model.head_losses(*rows)
    heads = config.image_weight * reconstruction + config.reward_weight * (reward + continuation)
    mistakes = {"the KL loss is left out": heads, "the KL loss has the wrong sign": heads - kl}
    expect_clipped_descent("the world model", update, model, heads + kl, max_norm, mistakes)


@check
def test_model_update():
    for max_norm in (math.inf, 1.0):
        check_model_update(max_norm)


@check
def test_imagine_rollout():
    behaviour = Behaviour(1, False, Config(device="cpu", horizon=2))
    gain = torch.tensor(3.0, requires_grad=True)
    behaviour.actor.sample = lambda state: (gain * state, -state[:, 0])
    draws = []

    def imagine(state, action, noise):
        draws.append(noise)
        return state + action

    model = SimpleNamespace(rssm=SimpleNamespace(imagine=imagine))
    states, log_probs = behaviour.imagine_rollout(model, torch.ones(1, 1))
    given = {"start": 1, "actor": "a = 3 s, with log pi = -s", "model": "s' = s + a"}
    mistakes = {"the first state is left out": [4, 16]}
    expect("the states", states[:, 0, 0], [1, 4, 16], given, mistakes)
    expect("the log-probabilities", log_probs[:, 0], [-1, -4], given)
    require(states.requires_grad, "no gradient flows from the rollout back to the actor")
    mistakes = {
        "the actor's input is not detached": 8,
        "the model's input is detached, so early actions get no credit": 4,
    }
    slope = torch.autograd.grad(states[2, 0, 0], gain)[0]
    expect("d (last state) / d (the actor's 3)", slope, 5, given, mistakes)
    behaviour.imagine_rollout(model, torch.ones(500, 1))
    require_fresh_noise(draws[-2:])


@check
def test_lambda_returns():
    reward, discount, value = (x[:, None] for x in tensors(ROLLOUT, "reward", "discount", "value"))
    mistakes = {
        "lam and 1 - lam are swapped": ROLLOUT["swapped"],
        "these are one-step returns": ROLLOUT["one_step"],
        "the values on the way are not mixed in": ROLLOUT["monte_carlo"],
    }
    returns = lambda_returns(reward.requires_grad_(), discount, value, float(ROLLOUT["lam"]))
    given = pick(ROLLOUT, "reward", "discount", "value", "lam")
    expect("the returns", returns[:, 0], ROLLOUT["returns"], given, mistakes)
    require(returns.requires_grad, "no gradient flows through the returns")

    weight = discount_weights(torch.tensor([1.0, 0.0]), discount.repeat(1, 2).requires_grad_())
    mistakes = {"each step is weighed by its own discount too": ROLLOUT["one_late"]}
    expect("the weights", weight[:, 0], ROLLOUT["weight"], pick(ROLLOUT, "discount"), mistakes)
    require(not weight[:, 1].any(), "a rollout from a terminal state still counts")
    require(not weight.requires_grad, "a gradient flows through the weights")


@check
def test_actor_loss():
    names = "returns", "value", "log_prob", "weight"
    given = pick(ROLLOUT, *names, "scale", "entropy_weight")
    config = Config(device="cpu", entropy_weight=float(ROLLOUT["entropy_weight"]))
    continuous, one_hot = Behaviour(1, False, config), Behaviour(2, True, config)
    continuous.scale = one_hot.scale = torch.tensor(ROLLOUT["scale"])
    returns, value, log_prob, weight = (
        x[:, None].requires_grad_() for x in tensors(ROLLOUT, *names)
    )

    loss = continuous.actor_loss(returns, value, log_prob, weight)
    mistakes = {
        "the minus sign is missing": -ROLLOUT["continuous"],
        "the steps are not weighed": ROLLOUT["unweighted"],
        "the entropy bonus has the wrong sign": ROLLOUT["entropy_punished"],
    }
    expect("the continuous actor's loss", loss, ROLLOUT["continuous"], given, mistakes)
    (slope,) = torch.autograd.grad(loss, returns, allow_unused=True)
    require(slope is not None, "the returns are detached, and they are how this actor learns")

    loss = one_hot.actor_loss(returns, value, log_prob, weight)
    slope, leak = torch.autograd.grad(loss, (log_prob, value), allow_unused=True)
    mistakes = {"the value is not taken off": ROLLOUT["no_baseline"]}
    expect(
        "the one-hot loss's gradient in log pi",
        slope[:, 0],
        ROLLOUT["one_hot_slopes"],
        given,
        mistakes,
    )
    require(leak is None, "a gradient flows through the advantage")


def check_actor_critic_update(actions, max_norm):
    agent, batch = small_agent(actions)
    model, behaviour, config = agent.model, agent.behaviour, agent.config
    agent.actor_critic_max_norm = max_norm
    before = copy.deepcopy(behaviour)
    update = record_update(agent, lambda: agent.learn(batch))

    old, new = before.target_critic[-1].bias, behaviour.target_critic[-1].bias
    averaged = old.lerp(behaviour.critic[-1].bias, config.tau)
    mistakes = {"the target critic is not updated": old}
    expect("the target critic's bias", new, averaged, {"tau": config.tau}, mistakes)

    torch.manual_seed(0)
    real_states, _ = model.observe(batch)
    start = real_states.detach()[[3, 1]].flatten(0, 1)  # every second one, from the last
    states, log_prob = behaviour.imagine_rollout(model, start)
    reward = symexp(model.reward(states[1:])[..., 0])
    discount = config.gamma * model.continuation(states[1:])[..., 0].sigmoid()
    next_value = symexp(before.target_critic(states[1:])[..., 0])
    returns = lambda_returns(reward, discount, next_value, config.lam)
    weight = discount_weights(torch.tensor([1.0, 1, 1, 0]), discount)
    scale = 0.98 * before.scale + 0.02 * returns.std().clamp(min=1)
    expect("the returns' running standard deviation", behaviour.scale, scale, {"before": 2})

    value = behaviour.critic(states[:-1].detach())[..., 0]
    loss = behaviour.actor_loss(returns, symexp(value), log_prob, weight)
    expect_clipped_descent("the actor", update, behaviour.actor, loss, max_norm)
    loss = (weight * (value - symlog(returns.detach())).square()).mean() / 2
    expect_clipped_descent("the critic", update, behaviour.critic, loss, max_norm)


@check
def test_actor_critic_update():
    for actions in (Box(-1, 1, (1,)), Discrete(3)):
        for max_norm in (math.inf, 0.01):
            check_actor_critic_update(actions, max_norm)
