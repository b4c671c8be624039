"""A lesson's command line: the flags that choose what to do, and one flag for each setting."""

import argparse
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, make_dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import tyro

from rlcourse.envs import registry
from rlcourse.errors import UserError
from rlcourse.lesson import Lesson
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


def preset_name(lesson: Lesson, named: str | None, has_env: bool) -> str | None:
    """The preset that a new run starts from. None stands for the general settings."""
    return named or (None if has_env else lesson.preset)


def starting_point(
    lesson: Lesson,
    general: Settings,
    presets: Mapping[str, Settings],
    named: str | None,
    env: str | None,
    steps: Any = None,
) -> Settings:
    """The settings that the flags are applied to, given --preset, --env and --steps."""
    name = preset_name(lesson, named, env is not None)
    if name is None:
        general = replace(general, steps=int(steps)) if str(steps).isdecimal() else general
        return general.fitted(registry.spec_of(env or general.env).max_episode_steps)
    if name not in presets:
        raise UserError(f"there is no preset {name!r}. This lesson has: {', '.join(presets)}")
    preset = presets[name]
    # A preset may keep its own task's units. It knows nothing of another's.
    return preset if env in (None, preset.env) else replace(preset, units=general.units)


def parse(
    lesson: Lesson,
    general: Settings,
    presets: Mapping[str, Settings],
    description: str,
    job: type = Job,
) -> tuple[Any, Settings, set[str]]:
    """The job, the settings, and the names of all the flags that were given."""
    arguments = sys.argv[1:]
    first_pass = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    first_pass.add_argument("--preset")
    first_pass.add_argument("--env")
    first_pass.add_argument("--steps", type=lambda text: text.replace("_", ""))
    known = first_pass.parse_known_args(arguments)[0]
    start = starting_point(lesson, general, presets, known.preset, known.env, known.steps)
    own = f" With neither --preset nor --env, a run takes {lesson.preset}." * bool(lesson.preset)
    own += " With only --env, it takes general settings, which --env ID --help shows."

    flags: Any = make_dataclass(
        "Flags", [("job", job), ("settings", type(start), field(default=start))]
    )
    parsed = tyro.cli(
        flags,
        args=arguments,
        description=f"{description}\n\nPresets: {', '.join(presets)}.{own}",
        config=(tyro.conf.OmitArgPrefixes,),
    )
    words = [word[2:].partition("=")[0] for word in arguments if word.startswith("--")]
    given = {word.replace("-", "_").removeprefix("no_") for word in words}
    return parsed.job, parsed.settings, given
