"""The global random number generators, which a run seeds and saves."""

import random
from typing import Any

import numpy as np
import torch


class GlobalRandomness:
    """The generators behind `random.*`, `np.random.*` and `torch.rand*`, as one trackable thing."""

    def seed(self, seed: int) -> None:
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        torch.manual_seed(seed)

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
