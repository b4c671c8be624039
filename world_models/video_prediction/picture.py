"""The lesson's pictures: predicted frames beside the true ones, from a fresh episode."""

from pathlib import Path

from torch import Tensor

from rlcourse.reporting import filmstrips

from memory import Clips


def draw_predictions(clips: Clips, predicted: Tensor, gif: Path) -> None:
    """The GIF plays every clip, and the still picture shows the middle one."""
    rows = {"true": clips.future.numpy(), "predicted": predicted.numpy()}
    captions = [f"{k + 1} ahead" for k in range(predicted.shape[1])]
    in_a_row = {name: frames.reshape(-1, *frames.shape[2:]) for name, frames in rows.items()}
    filmstrips.save_gif(in_a_row, captions * len(predicted), gif)
    middle = {name: frames[len(frames) // 2] for name, frames in rows.items()}
    filmstrips.save_png(
        middle,
        captions,
        gif.with_name("predictions.png" if gif.stem == "policy" else f"{gif.stem}.png"),
    )
