"""The checks, in the README's order. Run them with `rlcourse check .` or `pytest`."""

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete

from rlcourse.checks import check, close, expect, load, pick, require
from rlcourse.checks.fakes import tensors
from rlcourse.checks.updates import expect_descent, record_update

from agent import Agent
from config import Config
from vae import kl_from_prior, reconstruction_loss, reparameterise

CASE = load(__file__, "autoencoding")
FRAME = torch.tensor(CASE["frame"], dtype=torch.uint8).view(4, 1, 1, 2)


@check
def test_reparameterise():
    mean, log_std, noise = tensors(CASE, "mean", "log_std", "noise")
    z = reparameterise(mean, log_std.requires_grad_(), noise)
    mistakes = {
        "log_std is taken for the log of the variance": CASE["as_log_variance"],
        "the noise is left out": CASE["mean"],
    }
    expect("z", z, CASE["z"], pick(CASE, "mean", "log_std", "noise"), mistakes)
    require(z.requires_grad, "no gradient flows through the sample")


@check
def test_kl():
    mistakes = {
        "the sign is reversed": -CASE["kl"],
        "the latent's numbers are averaged, not summed": CASE["kl"] / 2,
        "the batch is summed, not averaged": CASE["kl"] * 4,
    }
    kl = kl_from_prior(*tensors(CASE, "mean", "log_std"))
    expect("the KL divergence", kl, CASE["kl"], pick(CASE, "mean", "log_std"), mistakes)


@check
def test_reconstruction():
    mistakes = {
        "the pixels are averaged, which leads to posterior collapse": CASE["reconstruction"] / 2,
        "the batch is summed, not averaged": CASE["reconstruction"] * 4,
        "the frame is not divided by 255": CASE["in_bytes"],
    }
    loss = reconstruction_loss(tensors(CASE, "z")[0].view(FRAME.shape), FRAME)
    given = {"logits": CASE["z"], "frame": CASE["frame"]}
    expect("the loss", loss, CASE["reconstruction"], given, mistakes)


class Head(torch.nn.Module):
    """Gives fixed outputs, and notes what it was asked about."""

    def __init__(self, outputs):
        super().__init__()
        self.outputs = outputs

    def forward(self, latent):
        self.latent = latent
        return self.outputs


@check
def test_shared_loss():
    settings = {name: float(CASE[name]) for name in ("vae_weight", "kl_weight", "entropy_weight")}
    frames, rng = Box(0, 255, (1, 4, 4), np.uint8), np.random.default_rng(0)
    agent = Agent(frames, Discrete(3), Config(device="cpu", **settings), rng)
    names = "mean", "log_std", "logits", "value", "action", "returns", "noise"
    mean, log_std, logits, value, action, returns, noise = tensors(CASE, *names)
    network, encoded = agent.network, torch.cat([mean, log_std], 1).requires_grad_()
    network.encoder, network.decoder = Head(encoded), torch.nn.Unflatten(1, (1, 1, 2))
    network.actor, network.critic = Head(logits), Head(value.requires_grad_()[:, None])

    loss, metrics = agent.loss(FRAME, action.long(), returns, noise)
    bonus = settings["entropy_weight"] * torch.distributions.Categorical(logits=logits).entropy()
    mistakes = {
        "the entropy bonus has the wrong sign": CASE["loss"] + 2 * bonus.mean(),
        "the decoder reads the mean, so nothing keeps the standard deviation small": CASE[
            "from_the_mean"
        ],
        "the KL divergence is left out": CASE["no_kl"],
        "the autoencoder's loss is left out": CASE["no_vae"],
    }
    expect("the loss", loss, CASE["loss"], pick(CASE, *names, "frame") | settings, mistakes)
    for name, field in ("reconstruction_loss", "reconstruction"), ("kl", "kl"):
        expect(f"the metric {name}", metrics.get(name), CASE[field], {})
    for head in (network.actor, network.critic):
        require(
            close(head.latent, mean), "a head reads a sample of z, and in acting reads the mean"
        )
        require(head.latent.requires_grad, "the latent is detached, so reward cannot shape it")
    slope = torch.autograd.grad(loss, value)[0]
    right = close(slope, (CASE["value"] - CASE["returns"]) / 4)
    require(right, "the policy's loss trains the critic: detach the advantage")


def check_update(max_norm):
    torch.manual_seed(1)
    config = Config(device="cpu", depth=2, latent=2, hidden=(4,))
    agent = Agent(Box(0, 255, (1, 4, 4), np.uint8), Discrete(3), config, np.random.default_rng(0))
    agent.max_norm = max_norm
    frame = torch.randint(256, (4, 1, 4, 4), dtype=torch.uint8)
    action, returns = tensors(CASE, "action", "returns")
    update = record_update(agent, lambda: agent.learn(frame, action.long(), returns))

    torch.manual_seed(0)
    loss, _ = agent.loss(frame, action.long(), returns, torch.randn(4, config.latent))
    weights = list(agent.network.parameters())
    gradients = torch.autograd.grad(loss, weights, retain_graph=True, materialize_grads=True)
    norm = torch.cat([gradient.flatten() for gradient in gradients]).norm().item()
    mistakes = {"the gradient is not clipped": loss}
    expect_descent("the network", update, weights, loss * min(1, max_norm / norm), mistakes)


@check
def test_update():
    for max_norm in (np.inf, 0.1):
        check_update(max_norm)
