"""The fast path: it makes ordinary PyTorch quicker and never changes what it computes.

This is the only part of the course that touches private torch names. See docs/fast-path.md.
"""

from typing import TYPE_CHECKING

from rlcourse.exports import lazy_exports

__all__ = ["Adam", "fast_loop", "fast_update", "on_device", "predict"]

if TYPE_CHECKING:
    from rlcourse.fast.acting import predict
    from rlcourse.fast.loops import fast_loop
    from rlcourse.fast.optimizer import Adam
    from rlcourse.fast.update import fast_update, on_device
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "Adam": "optimizer",
            "fast_loop": "loops",
            "fast_update": "update",
            "on_device": "update",
            "predict": "acting",
        },
    )
