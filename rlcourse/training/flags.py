"""A lesson's command line: the flags that choose what to do, and one flag for each setting."""

import argparse
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, make_dataclass
from pathlib import Path
from typing import Annotated, Any

import tyro

from rlcourse.errors import UserError
from rlcourse.settings import Settings


@dataclass(frozen=True)
class Job:
    preset: Annotated[str | None, tyro.conf.arg(metavar="NAME")] = None
    """Start from a named configuration. Other flags still apply."""
    seeds: Annotated[int | None, tyro.conf.arg(metavar="N")] = None
    """Run this many seeds, from --seed up, over the available cores."""
    out: Annotated[Path | None, tyro.conf.arg(metavar="DIR")] = None
    """The run folder. By default, a new one under ./runs."""
    resume: Annotated[Path | None, tyro.conf.arg(metavar="DIR")] = None
    """Continue a stopped run."""
    play: Annotated[Path | None, tyro.conf.arg(metavar="DIR")] = None
    """Score a run's saved agent and film it."""
    watch: Annotated[bool, tyro.conf.FlagCreatePairsOff] = False
    """With --play: show the agent in a window."""


def parse(
    default: Settings, presets: Mapping[str, Settings], description: str
) -> tuple[Job, Settings, set[str]]:
    """The job, the settings, and the names of all the flags that were given."""
    arguments = sys.argv[1:]
    first_pass = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    first_pass.add_argument("--preset")
    preset = first_pass.parse_known_args(arguments)[0].preset
    if preset is not None and preset not in presets:
        raise UserError(f"there is no preset {preset!r}. This lesson has: {', '.join(presets)}")
    start = presets[preset] if preset else default

    flags: Any = make_dataclass(
        "Flags", [("job", Job), ("settings", type(start), field(default=start))]
    )
    parsed = tyro.cli(
        flags,
        args=arguments,
        description=f"{description}\n\nPresets: {', '.join(presets)}.",
        config=(tyro.conf.OmitArgPrefixes,),
    )
    words = [word[2:].partition("=")[0] for word in arguments if word.startswith("--")]
    return parsed.job, parsed.settings, {word.replace("-", "_") for word in words}
