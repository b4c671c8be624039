"""Invalid action masking (Huang and Ontañón 2022), for tasks that say which actions are legal."""

from typing import Any

ILLEGAL = -1e8  # not minus infinity, or the entropy would hold 0 * infinity


def masked(logits: Any, action_mask: Any) -> Any:
    """The logits, with ILLEGAL wherever the boolean mask is false. A mask of None allows all.

    After the softmax an illegal action has probability 0, and its logit gets no gradient.
    Acting passes arrays and learning passes tensors, so use only what both have.
    """
    if action_mask is None:
        return logits
    return logits * action_mask + ILLEGAL * ~action_mask
