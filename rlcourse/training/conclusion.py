"""What a run says when it starts, and what it says, draws and writes when it ends."""

import sys
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from rlcourse import ram, ranks
from rlcourse.errors import command, note
from rlcourse.files import read_json, write_json
from rlcourse.lesson import Lesson
from rlcourse.reporting import plots, reference, video
from rlcourse.settings import Settings
from rlcourse.storage import run_folder
from rlcourse.training.run import Run


def opening(lesson: Lesson, settings: Settings, where: Path, seeds: int = 1) -> None:
    which = f"seed {settings.seed}" if seeds == 1 else f"{seeds} seeds from {settings.seed}"
    mode = "compiled" if settings.compile == "on" else "eager"
    mode += ", bfloat16" * (settings.precision == "bfloat16")
    mode += f", {settings.processes} ranks" * (settings.processes > 1)
    print(f"{_title(lesson, settings)}, {which}, {settings.device}, {mode}, in {where}")
    if ram.promised() > 100e6:
        print(f"The memory will take {ram.promised() / 1e9:.2f} GB of RAM, and twice that on disk.")


def finish_run(lesson: Lesson, run: Run) -> None:
    scores = run.evaluator.final_scores(run.agent)
    if ranks.rank > 0:
        return
    if not run.updates:
        note("the run made no update, so the agent has learned nothing. Raise --steps.")
    _save_gif(run, run.folder / "policy.gif")
    _draw_curves(lesson, run.settings, [run.folder], run.folder)
    totals = {"steps": run.step, "updates": run.updates, "seconds": round(run.seconds, 2)}
    about = f"{len(scores)} fresh episodes, std {scores.std():.3g}"
    _conclude(lesson, run.settings, run.folder, float(scores.mean()), about, totals)


def finish_seeds(lesson: Lesson, settings: Settings, parent: Path) -> None:
    children = run_folder.seed_folders(parent)
    summaries = [read_json(child / "summary.json") for child in children]
    scores = [summary["score"] for summary in summaries]
    _draw_curves(lesson, settings, children, parent)
    totals = {name: summaries[0][name] for name in ("steps", "updates")}
    seconds = round(sum(summary["seconds"] for summary in summaries), 2)
    totals |= {"seconds": seconds, "seeds": len(children), "scores": scores}
    about = f"median of {len(scores)} seed(s), from {min(scores):.4g} to {max(scores):.4g}"
    _conclude(lesson, settings, parent, float(np.median(scores)), about, totals)


def play(run: Run, gif: Path | None) -> None:
    scores = run.evaluator.final_scores(run.agent)
    print(
        f"{len(scores)} episodes: mean {scores.mean():.6g}, std {scores.std():.4g},"
        f" min {scores.min():.6g}, max {scores.max():.6g}"
    )
    if gif:
        with suppress(OSError):  # writing the file will say what is wrong
            gif.parent.mkdir(parents=True, exist_ok=True)
        if _save_gif(run, gif):
            print(f"GIF: {gif}")


def _save_gif(run: Run, path: Path) -> bool:
    return getattr(run.evaluator, "save_gif", partial(video.save_gif, run.settings))(
        run.agent, path
    )


def _title(lesson: Lesson, settings: Settings) -> str:
    return f"{lesson.name}{' baseline' * settings.baseline} on {settings.env}"


def _draw_curves(lesson: Lesson, settings: Settings, runs: list[Path], where: Path) -> None:
    steps, curves = zip(*map(run_folder.read_curve, runs), strict=True)
    label = "this run" if len(runs) == 1 else f"these runs: median and range of {len(runs)} seeds"
    with plots.figure(where / "curve.png") as (axes,):
        plots.reference_bands(axes, reference.nearest(lesson, asdict(settings)))
        plots.band(axes, steps[0], curves, label, "tab:blue", linewidth=2, marker=".")
        axes.set_ylabel("success rate" if settings.goals else "score")
        axes.set_title(_title(lesson, settings))


def _conclude(
    lesson: Lesson,
    settings: Settings,
    where: Path,
    score: float,
    about: str,
    totals: dict[str, Any],
) -> None:
    known = reference.matching(lesson, asdict(settings))
    verdict = reference.verdict(known, score)
    summary = {"lesson": lesson.name, "env": settings.env, "seed": settings.seed, **totals}
    write_json(where / "summary.json", summary | {"score": score, "verdict": verdict})

    print(f"\nscore      {score:.4g} ({about})")
    if known:
        met = "met" if score >= known.target else "not met"
        print(f"reference  {known.method.describe()}; target {known.target:g}, {met}")
    if known and known.baseline:
        print(f"baseline   {known.baseline.describe()}")
    print(f"verdict    {verdict}{'' if known else ' for these settings'}")
    if verdict == reference.BEHIND and settings.baseline:
        print("           A baseline is judged against the method, so this may be as it should.")
    elif verdict == reference.BEHIND:
        check = command(sys.executable, "-m", "rlcourse", "check", lesson.folder)
        print(f"           First check your code: {check}")
        print(f"           {lesson.check_first}")
        print("           If all is well, try another --seed: up to one run in ten is unlucky.")
    pictures = sorted(path for path in where.iterdir() if path.suffix in (".png", ".gif"))
    print("pictures   " + "\n           ".join(map(str, pictures)))
