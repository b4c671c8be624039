"""The global random number generators, which a run seeds and saves."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch


class GlobalRandomness:
    """The generators behind `random.*`, `np.random.*` and `torch.rand*`, as one trackable thing."""

    def seed(self, seed: int) -> None:
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        torch.manual_seed(seed)

    @contextmanager
    def set_aside(self, rng: np.random.Generator) -> Iterator[None]:
        """For a while these and `rng` give fixed numbers, and then go on as if they had not."""
        before, own = self.state_dict(), rng.bit_generator.state
        self.seed(0)
        rng.bit_generator.state = np.random.default_rng(0).bit_generator.state
        try:
            yield
        finally:
            self.load_state_dict(before)
            rng.bit_generator.state = own

    def state_dict(self) -> dict[str, Any]:
        return {
            "python": random.getstate(),
            "numpy": np.random.get_state(),  # noqa: NPY002
            "torch": torch.get_rng_state().numpy(),
            "cuda": torch.cuda.get_rng_state().numpy() if torch.cuda.is_initialized() else None,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        random.setstate(state["python"])
        np.random.set_state(state["numpy"])  # noqa: NPY002
        torch.set_rng_state(torch.from_numpy(state["torch"]))
        if state.get("cuda") is not None and torch.cuda.is_initialized():
            torch.cuda.set_rng_state(torch.from_numpy(state["cuda"]))
