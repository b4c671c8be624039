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
    """Evaluate a run's last agent and record a GIF. With --env, on a task with the same spaces."""
    from_: Annotated[Path | None, tyro.conf.arg(name="from", metavar="DIR")] = None
    """Start from a run's agent and settings, to train it further or to fine-tune it."""
    best: Annotated[bool, tyro.conf.FlagCreatePairsOff] = False
    """With --play or --from: take the agent of the best evaluation, not the last."""
    label: Annotated[str | None, tyro.conf.arg(metavar="TEXT")] = None
    """This run's name in `rlcourse compare`."""
    watch: Annotated[bool, tyro.conf.FlagCreatePairsOff] = False
    """With --play: show the agent in a window."""


def choose_preset(default: Settings, presets: Mapping[str, Settings], name: str | None) -> Settings:
    if name is not None and name not in presets:
        raise UserError(f"there is no preset {name!r}. This lesson has: {', '.join(presets)}")
    return presets[name] if name else default


def parse(
    default: Settings, presets: Mapping[str, Settings], description: str, job: type = Job
) -> tuple[Any, Settings, set[str]]:
    """The job, the settings, and the names of all the flags that were given."""
    arguments = sys.argv[1:]
    first_pass = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    first_pass.add_argument("--preset")
    start = choose_preset(default, presets, first_pass.parse_known_args(arguments)[0].preset)

    flags: Any = make_dataclass(
        "Flags", [("job", job), ("settings", type(start), field(default=start))]
    )
    parsed = tyro.cli(
        flags,
        args=arguments,
        description=f"{description}\n\nPresets: {', '.join(presets)}.",
        config=(tyro.conf.OmitArgPrefixes,),
    )
    words = [word[2:].partition("=")[0] for word in arguments if word.startswith("--")]
    given = {word.replace("-", "_").removeprefix("no_") for word in words}
    return parsed.job, parsed.settings, given
