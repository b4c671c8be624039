"""The lesson's pictures: predicted frames beside the true ones, from a fresh episode."""

from pathlib import Path

from torch import Tensor

from rlcourse.reporting import filmstrips

from memory import Clips


def draw_predictions(clips: Clips, predicted: Tensor, gif: Path) -> None:
    """The GIF plays every clip, and the still picture shows the middle one."""
    captions = [f"{k + 1} ahead" for k in range(predicted.shape[1])]
    every_clip = {
        "true": clips.future.flatten(0, 1).numpy(),
        "predicted": predicted.flatten(0, 1).numpy(),
    }
    filmstrips.save_gif(every_clip, captions * len(predicted), gif)

    middle = len(predicted) // 2
    one_clip = {"true": clips.future[middle].numpy(), "predicted": predicted[middle].numpy()}
    name = "predictions" if gif.stem == "policy" else gif.stem
    filmstrips.save_png(one_clip, captions, gif.with_name(f"{name}.png"))
