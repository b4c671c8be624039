"""The global random number generators, which a run seeds and saves."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from rlcourse.storage import state


class GlobalRandomness:
    """The generators behind `random.*`, `np.random.*` and `torch.rand*`, as one trackable thing."""

    def seed(self, seed: int) -> None:
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        torch.manual_seed(seed)

    @contextmanager
    def set_aside(self, others: list[Any]) -> Iterator[None]:
        """For a while these and the others give fixed numbers, and then go on as before."""
        before, saved = self.state_dict(), state.capture(others)
        self.seed(0)
        for one in others:
            if isinstance(one, random.Random):
                one.seed(0)
            else:
                one.bit_generator.state = type(one.bit_generator)(0).state
        try:
            yield
        finally:
            self.load_state_dict(before)
            state.restore(others, saved)

    def state_dict(self) -> dict[str, Any]:
        return {
            "python": random.getstate(),
            "numpy": np.random.get_state(),  # noqa: NPY002
            "torch": torch.get_rng_state().numpy(),
            "cuda": torch.cuda.get_rng_state().numpy() if torch.cuda.is_initialized() else None,
        }

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        random.setstate(saved["python"])
        np.random.set_state(saved["numpy"])  # noqa: NPY002
        torch.set_rng_state(torch.from_numpy(saved["torch"]))
        if saved.get("cuda") is not None and torch.cuda.is_initialized():
            torch.cuda.set_rng_state(torch.from_numpy(saved["cuda"]))
