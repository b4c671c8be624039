"""The agent in motion: a GIF, drawn with no display, or a window."""

import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from rlcourse.envs.adapter import Env
from rlcourse.envs.playing import episode_seeds, play_episode
from rlcourse.envs.units import Units
from rlcourse.errors import UserError, note
from rlcourse.files import write_atomically
from rlcourse.reporting.tables import number
from rlcourse.settings import Settings

MOST_FRAMES = 100
MOST_STEPS = 2_000  # of one episode
FEWEST_STEPS, MOST_EPISODES = 40, 8  # short episodes are shown one after another
PAUSE = 6  # frames, after each episode
WIDTH = 300


def render_modes(settings: Settings) -> Sequence[str]:
    env = Env(settings)
    env.close()
    return env.gym.metadata.get("render_modes") or ()


def save_gif(settings: Settings, agent: Any, units: Units, path: Path) -> bool:
    """Film the first final episodes. A failure here costs the GIF and nothing else."""
    if "rgb_array" not in render_modes(settings):
        note(f"no GIF: {settings.env} does not render to an array")
        return False
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
    os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            closing(Env(settings, "rgb_array", units)) as env,
        ):
            frames, seconds_each = _film(settings, env, agent)
    except Exception as error:
        said = error if isinstance(error, UserError) else f"rendering failed with {error!r}"
        note(f"no GIF of {settings.env}: {said}")
        return False
    with write_atomically(path) as file:
        timing = {"duration": max(20, round(1000 * seconds_each)), "loop": 0}
        frames[0].save(file, "GIF", save_all=True, append_images=frames[1:], **timing)
    return True


def _film(settings: Settings, env: Env, agent: Any) -> tuple[list[Image.Image], float]:
    # Drawing costs far more than playing, so play first, to learn how many frames to skip.
    lengths: dict[int, int] = {}
    for seed in episode_seeds(settings, "final", MOST_EPISODES):
        if sum(lengths.values()) < FEWEST_STEPS:
            lengths[seed] = sum(1 for _ in islice(play_episode(env, agent, seed), MOST_STEPS))
    stride = -(-sum(lengths.values()) // MOST_FRAMES)

    def frame() -> Image.Image:
        drawn = np.asarray(env.gym.render())
        if drawn.dtype.kind == "f":  # MinAtar, for one, draws from 0 to 1
            drawn = drawn * (255 if drawn.max() <= 1 else 1)
        image = Image.fromarray(drawn.astype(np.uint8))
        if (zoom := WIDTH // max(image.size)) > 2:
            image = image.resize(
                (zoom * image.width, zoom * image.height), Image.Resampling.NEAREST
            )
        image = image.reduce(max(1, round(image.width / WIDTH)))
        return image.quantize(64, Image.Quantize.FASTOCTREE)

    frames = []
    for seed, length in lengths.items():
        env.reset(seed)
        frames.append(frame())
        steps = islice(play_episode(env, agent, seed), (length - 1) % stride, length, stride)
        frames += [frame() for _ in steps]
        frames += frames[-1:] * PAUSE
    return frames, stride / (env.gym.metadata.get("render_fps") or 30)


def watch(settings: Settings, agent: Any, units: Units, episodes: int = 3) -> None:
    displays = ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")
    if sys.platform == "linux" and not any(map(os.environ.get, displays)):
        raise UserError("--watch needs a display and there is none. Leave it out to get a GIF.")
    if ("rgb_array" if settings.renders else "human") not in render_modes(settings):
        raise UserError(f"--watch cannot show {settings.env}: it has no 'human' render mode")
    with closing(Env(settings, "human", units)) as env:
        for seed in episode_seeds(settings, "final", episodes):
            steps = sum(1 for _ in play_episode(env, agent, seed))
            print(f"score {number(env.score)} in {steps} steps")
