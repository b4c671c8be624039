"""The checks, in the README's order. Run them with `rlcourse check .` or `pytest`."""

from types import SimpleNamespace

import numpy as np
import torch
from gymnasium.spaces import Box

from rlcourse.checks import check, close, expect, load, pick, require
from rlcourse.checks.fakes import SPACES, numbered, require_fresh_noise, tensors

from behaviour import Behaviour, lambda_returns, survival
from config import Config
from memory import SequenceReplayBuffer, Sequences
from rssm import RSSM, kl_divergence
from world_model import WorldModel, balanced_kl

DREAM = load(__file__, "dreaming")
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
    rssm.advance = lambda state, action: state.sum(1, keepdim=True) + action
    rssm.prior.forward = lambda h: narrow(10 * h)
    rssm.posterior.forward = lambda both: narrow(both.sum(1, keepdim=True))
    return rssm


@check
def test_rssm_steps():
    state, (action, embedding, noise) = (
        torch.tensor([[1.0, 2.0]]),
        torch.tensor([[[4.0]], [[20]], [[5]]]),
    )
    given = TOY | {"state": [1, 2], "action": 4, "e": 20, "noise": 5}
    mistakes = {"z is the mean, not a draw": [[7, 70]], "the prior reads the old h": [[7, 10.5]]}
    expect(
        "the imagined state", toy_rssm().imagine(state, action, noise), [[7, 70.5]], given, mistakes
    )
    seen, posterior = toy_rssm().observe(state, action, embedding, noise)
    mistakes = {"z is the mean, not a draw": [[7, 27]], "z is drawn from the prior": [[7, 70.5]]}
    expect("the observed state", seen, [[7, 27.5]], given, mistakes)
    expect("the posterior", posterior, [[27, -50]], given)


@check
def test_follow():
    action = torch.tensor([1.0, 2, 0, 4], requires_grad=True)
    first, calm = torch.tensor([[False], [False], [True], [False]]), torch.zeros(4, 1, 1)
    states, posteriors = toy_rssm().follow(action.view(4, 1, 1), calm + 10, first, calm)
    given = TOY | {"action": [1, 2, 0, 4], "e": 10, "first": [0, 0, 1, 0], "noise": 0}
    mistakes = {
        "the state is carried into the next episode": [1, 14, 38, 90],
        "the state is wiped after an episode's first frame, not before": [1, 14, 38, 4],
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
    loss = balanced_kl(posterior, prior, float(case["free_nats"]))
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
    expect("its slopes in the first two means", slopes, case["slopes"], given, mistakes)


@check
def test_head_losses():
    case = load(__file__, "explaining")
    model = WorldModel(Box(0, 255, (1, 4, 4), np.uint8), 1, Config(device="cpu"))
    drawn, said, logit, reward, terminated = tensors(
        case, "drawn", "said", "logit", "reward", "terminated"
    )
    model.decoder.forward = lambda state: drawn.view(2, 1, 1, 2)
    model.reward.forward = lambda state: said[:, None]
    model.continuation.forward = lambda state: logit[:, None]
    frame = torch.tensor(case["frame"], dtype=torch.uint8).view(2, 1, 1, 2)
    losses = model.head_losses(torch.zeros(2, 1), Sequences(frame, None, reward, terminated, None))
    mistakes = {
        "the pixels are averaged, which lets the KL crush the state": case["image_loss"] / 2
    }
    expect(
        "the image's loss", losses[0], case["image_loss"], pick(case, "frame", "drawn"), mistakes
    )
    mistakes = {"the reward does not go through symlog": case["raw_reward"]}
    expect(
        "the reward's loss", losses[1], case["reward_loss"], pick(case, "reward", "said"), mistakes
    )
    mistakes = {"the head learns terminated, not 1 - terminated": case["reversed"]}
    given = pick(case, "terminated", "logit")
    expect("the continuation's loss", losses[2], case["continuation_loss"], given, mistakes)


@check
def test_dream():
    behaviour = Behaviour(1, False, Config(device="cpu", horizon=2))
    gain = torch.tensor(3.0, requires_grad=True)
    behaviour.actor.sample = lambda state: (gain * state, -state[:, 0])
    draws = []

    def imagine(state, action, noise):
        draws.append(noise)
        return state + action

    model = SimpleNamespace(rssm=SimpleNamespace(imagine=imagine))
    states, log_probs = behaviour.dream(model, torch.ones(1, 1))
    given = {"start": 1, "actor": "a = 3 s, with log pi = -s", "model": "s' = s + a"}
    mistakes = {"the first state is left out": [4, 16]}
    expect("the states", states[:, 0, 0], [1, 4, 16], given, mistakes)
    expect("the log-probabilities", log_probs[:, 0], [-1, -4], given)
    require(states.requires_grad, "no gradient flows from the dream back to the actor")
    mistakes = {
        "the actor's input is not detached": 8,
        "the model's input is detached, so early actions get no credit": 4,
    }
    slope = torch.autograd.grad(states[2, 0, 0], gain)[0]
    expect("d (last state) / d (the actor's 3)", slope, 5, given, mistakes)
    behaviour.dream(model, torch.ones(500, 1))
    require_fresh_noise(draws[-2:])


@check
def test_lambda_returns():
    reward, discount, value = (x[:, None] for x in tensors(DREAM, "reward", "discount", "value"))
    mistakes = {
        "lam and 1 - lam are swapped": DREAM["swapped"],
        "these are one-step returns": DREAM["one_step"],
        "the values on the way are not mixed in": DREAM["monte_carlo"],
    }
    returns = lambda_returns(reward.requires_grad_(), discount, value, float(DREAM["lam"]))
    given = pick(DREAM, "reward", "discount", "value", "lam")
    expect("the returns", returns[:, 0], DREAM["returns"], given, mistakes)
    require(returns.requires_grad, "no gradient flows through the returns")

    weight = survival(torch.tensor([1.0, 0.0]), discount.repeat(1, 2).requires_grad_())
    mistakes = {"each step is weighed by its own discount too": DREAM["one_late"]}
    expect("the weights", weight[:, 0], DREAM["weight"], pick(DREAM, "discount"), mistakes)
    require(not weight[:, 1].any(), "a dream that starts after the end of the task still counts")
    require(not weight.requires_grad, "a gradient flows through the weights")


@check
def test_actor_loss():
    names = "returns", "value", "log_prob", "weight"
    given = pick(DREAM, *names, "scale", "entropy_weight")
    config = Config(device="cpu", entropy_weight=float(DREAM["entropy_weight"]))
    continuous, one_hot = Behaviour(1, False, config), Behaviour(2, True, config)
    continuous.scale = one_hot.scale = torch.tensor(DREAM["scale"])
    returns, value, log_prob, weight = (x[:, None].requires_grad_() for x in tensors(DREAM, *names))

    loss = continuous.actor_loss(returns, value, log_prob, weight)
    mistakes = {
        "the minus sign is missing": -DREAM["continuous"],
        "the steps are not weighed": DREAM["unweighted"],
        "entropy is punished, not rewarded": DREAM["entropy_punished"],
    }
    expect("the continuous actor's loss", loss, DREAM["continuous"], given, mistakes)
    (slope,) = torch.autograd.grad(loss, returns, allow_unused=True)
    require(slope is not None, "the returns are detached, and they are how this actor learns")

    loss = one_hot.actor_loss(returns, value, log_prob, weight)
    slope, leak = torch.autograd.grad(loss, (log_prob, value), allow_unused=True)
    mistakes = {"the value is not taken off": DREAM["no_baseline"]}
    expect(
        "the one-hot loss's slope in log pi", slope[:, 0], DREAM["one_hot_slopes"], given, mistakes
    )
    require(leak is None, "a gradient flows through the advantage")
