"""The checks, in the README's order. Run them with `rlcourse check .` or `pytest`."""

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete

from rlcourse.checks import check, close, expect, load, pick, require
from rlcourse.checks.fakes import tensors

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
    require(z.requires_grad, "no gradient flows through the draw")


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
        "the pixels are averaged, which lets the KL crush the latent": CASE["reconstruction"] / 2,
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

    loss, figures = agent.loss(FRAME, action.long(), returns, noise)
    mistakes = {
        "the decoder reads the mean, so nothing keeps the spread small": CASE["from_the_mean"],
        "the KL divergence is left out": CASE["no_kl"],
        "the autoencoder's loss is left out": CASE["no_vae"],
    }
    expect("the loss", loss, CASE["loss"], pick(CASE, *names, "frame") | settings, mistakes)
    expect("the first two figures", figures[:2], [CASE["reconstruction"], CASE["kl"]], {})
    for head in (network.actor, network.critic):
        require(close(head.latent, mean), "a head reads a draw of z, and in acting reads the mean")
        require(head.latent.requires_grad, "the latent is detached, so reward cannot shape it")
    slope = torch.autograd.grad(loss, value)[0]
    right = close(slope, (CASE["value"] - CASE["returns"]) / 4)
    require(right, "the policy's loss trains the critic: detach the advantage")
