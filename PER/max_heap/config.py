"""The settings. Each field is also a command-line flag."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class Config:
    size: int = 21
    """How many of the numbers 0 to 99 to sample, from 1 to 63."""
    seed: int = 42
    """The random seed."""
    out: Path | None = None
    """The folder for the picture. By default, a new one under ./runs."""
    preset: Literal["smoke"] | None = None
    """Every lesson has a quick preset. Here it is the default run."""
