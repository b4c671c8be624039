"""The three formulas of a variational autoencoder (Kingma and Welling 2014)."""

from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits


def reparameterise(mean: Tensor, log_std: Tensor, noise: Tensor) -> Tensor:
    """The reparameterisation trick: a sample of q(z | frame) that gradients flow through.

    z = mean + exp(log_std) * noise,  where the noise is N(0, 1)                     section 2.4
    """
    return mean + log_std.exp() * noise


def kl_from_prior(mean: Tensor, log_std: Tensor) -> Tensor:
    """KL(q || N(0, 1)) in nats: summed over the latent, and averaged over the batch.

    (mean^2 + std^2 - 1) / 2 - log_std                                                appendix B
    """
    variance = (2 * log_std).exp()
    kl = (mean.square() + variance - 1) / 2 - log_std
    return kl.sum(1).mean()


def reconstruction_loss(logits: Tensor, frame: Tensor) -> Tensor:
    """-log p(frame | z) in nats: summed over a frame's pixels, and averaged over the batch.

    -x log p - (1 - x) log(1 - p),  where x = frame / 255 and p = sigmoid(logits)   appendix C.1
    """
    return binary_cross_entropy_with_logits(logits, frame / 255, reduction="sum") / len(frame)
