"""Rebuild the lessons' reference/ folders: the fixed-input answers, or the curves and pictures."""

import argparse
import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np

from rlcourse import lesson
from rlcourse.errors import UserError, plain_errors
from rlcourse.files import read_json
from rlcourse.lesson import Lesson
from rlcourse.reporting import plots, reference
from rlcourse.settings import experiment
from rlcourse.storage import run_folder
from tools import ROOT, derive

WORK = ROOT / "runs/references"
PRESET_PICTURES = {  # what a README shows of a preset's first seed
    "pong": "policy.gif",
    "push": "policy.gif",
    "pick_and_place": "policy.gif",
    "pixels": "redrawn.png",
    "hasty": "constraints.png",
    "termination_critic": "options.png",
}
EXTRA_SCRIPTS = ("cliffwalk.py", "sweep.py")  # each draws a picture into its --out


def answers(one: Lesson) -> None:
    for case in derive.CASES[one.name]:
        np.save(one.folder / f"reference/{case.__name__}.npy", derive.record(case()))
    if one.name == "HER/bitflip":  # the one answer that comes from the lesson's own code
        code = "np.save('reference/results.npy', test_bitflip.original_course_samples())"
        command = [sys.executable, "-c", f"import numpy as np, test_bitflip; {code}"]
        subprocess.run(command, cwd=one.folder, check=True)


def train(one: Lesson, preset: str, baseline: bool, seeds: int) -> Path:
    """Seeds 0 to seeds - 1. Runs that were begun earlier are continued."""
    out = WORK / one.name / f"{preset}{'_baseline' * baseline}"
    flags = ["--out", str(out), "--seeds", str(seeds), *["--baseline"] * baseline]
    flags += [] if preset == "default" else ["--preset", preset]
    flags = ["--resume", str(out)] if (out / "config.json").exists() else flags
    subprocess.run([sys.executable, one.folder / "main.py", *flags], check=True)
    return out


def collect(parent: Path, curve_file: Path) -> dict[str, Any]:
    runs = run_folder.seed_folders(parent)
    steps, curves = zip(*map(run_folder.read_curve, runs), strict=True)
    np.save(curve_file, np.array(curves))
    return {
        "settings": experiment(run_folder.settings_in(run_folder.read_config(parent))),
        "steps": [int(step) for step in steps[0]],
        "scores": [read_json(run / "summary.json")["score"] for run in runs],
    }


def random_score(one: Lesson, run: Path) -> float:
    """Each lesson has its own `main`, so its settings are read in a process of their own."""
    command = [sys.executable, "-m", "tools.random_score", str(one.folder), str(run)]
    return float(subprocess.check_output(command, cwd=ROOT))


def draw_curves(one: Lesson) -> None:
    known = reference.load(one)
    with plots.figure(one.folder / "reference/curve.png", len(known)) as panels:
        for axes, each in zip(panels, known, strict=True):
            plots.reference_bands(axes, each)
            preset_name = "" if each.preset == "default" else f"\n--preset {each.preset}"
            axes.set_title(each.method.settings["env"] + preset_name)


def curves(one: Lesson, preset: str, seeds: int, baseline_seeds: int) -> None:
    target = one.folder / "reference"
    method = train(one, preset, False, seeds)
    entry = {
        "random_score": random_score(one, method),
        "method": collect(method, target / reference.curve_file(preset, False)),
        "baseline": None,
    }
    if baseline_seeds:
        baseline = train(one, preset, True, baseline_seeds)
        entry["baseline"] = collect(baseline, target / reference.curve_file(preset, True))
    path = target / "curves.json"
    entries = (read_json(path) if path.exists() else {}) | {preset: entry}
    lines = [
        f"{json.dumps(name)}: {json.dumps(entries[name])}"
        for name in one.targets
        if name in entries
    ]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")

    draw_curves(one)
    if preset == "default":
        for picture in (method / "seed_0").iterdir():
            if picture.suffix in (".png", ".gif") and picture.name != "curve.png":
                shutil.copy(picture, target)
    elif name := PRESET_PICTURES.get(preset):
        shutil.copy(method / "seed_0" / name, target / name.replace(".", f"_{preset}."))


def picture(one: Lesson, script: str) -> None:
    out = WORK / one.name / script
    shutil.rmtree(out, ignore_errors=True)
    subprocess.run([sys.executable, one.folder / script, "--out", out], check=True)
    for drawn in out.glob("*.png"):
        shutil.copy(drawn, one.folder / "reference")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["answers", "curves"])
    parser.add_argument("lessons", nargs="*", help="by default, all")
    parser.add_argument("--preset", help="only this one; 'default' is the run with no preset")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--baseline-seeds", type=int, default=5, help="0 for no baseline")
    parser.add_argument("--resume", action="store_true", help="keep the runs of an earlier call")
    flags = parser.parse_args()
    for one in [lesson.find(name) for name in flags.lessons] or lesson.lessons():
        if flags.what == "answers":
            answers(one)
            continue
        if flags.preset and flags.preset not in one.targets:
            raise UserError(f"{one.name} has no target for a preset called {flags.preset}")
        for preset in [flags.preset] if flags.preset else one.targets:
            for name in [] if flags.resume else [preset, f"{preset}_baseline"]:
                shutil.rmtree(WORK / one.name / name, ignore_errors=True)
            curves(one, preset, flags.seeds, flags.baseline_seeds)
        if not one.trains:
            picture(one, "main.py")
        for script in EXTRA_SCRIPTS:
            if (one.folder / script).exists() and not flags.preset:
                picture(one, script)


if __name__ == "__main__":
    with plain_errors():
        main()
