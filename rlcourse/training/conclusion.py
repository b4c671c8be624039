"""What a run says when it starts, and what it measures, says, draws and writes when it ends."""

import math
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from rlcourse import ram, ranks
from rlcourse.errors import UserError, command
from rlcourse.files import FORMAT, finish_pending, read_json, write_json
from rlcourse.lesson import Lesson
from rlcourse.reporting import plots, reference
from rlcourse.reporting.tables import number
from rlcourse.settings import Settings
from rlcourse.storage import provenance, run_folder
from rlcourse.training import judging
from rlcourse.training.run import Run

SUMMARY_FIELDS = {
    "steps",
    "updates",
    "seconds",
    "score",
    "best_step",
    "floor",
    "settings",
    "code",
    "from",
}


def opening(lesson: Lesson, settings: Settings, where: Path, source: str, seeds: int = 1) -> None:
    """`source` names the settings that a new run started from."""
    which = f"seed {settings.seed}" if seeds == 1 else f"{seeds} seeds from {settings.seed}"
    mode = "compiled" if settings.compile == "on" else "eager"
    mode += ", bfloat16" * (settings.precision == "bfloat16")
    mode += f", {settings.processes} ranks" * (settings.processes > 1)
    facts = (_title(lesson, settings), source, which, settings.device, mode, f"in {where}")
    print(", ".join(filter(None, facts)))
    if ram.promised() > 100e6:
        size = f"{ram.promised() / 1e9:.2f} GB"
        print(f"The replay buffer will take {size} of RAM, and twice that on disk.")


def finish_run(lesson: Lesson, run: Run) -> None:
    """Score the last agent, the best one and the floor on the same fresh episodes."""
    run.evaluator.finished = 0
    scores = best_scores = _finite(run, run.evaluator.final_scores(run.agent))
    never_finishes = not any(ranks.gather(run.evaluator.finished))
    if run.best.record["step"] != run.step:
        with run.best.swapped_in():
            best_scores = _finite(run, run.evaluator.final_scores(run.agent))
    floor = _finite(run, run.evaluator.floor_scores())
    sampled, judgement = _sampled_scores(run), {}
    if not _reference(lesson, run.settings, run.origin):
        judgement = judging.judge(run, scores, best_scores, sampled, floor, never_finishes)
    if ranks.rank > 0:
        return
    run.evaluator.save_gif(run.agent, run.folder / "policy.gif")
    run_folder.write_metrics(run.folder, run.rows)
    steps, curve = zip(
        *((row["step"], row["score"]) for row in run.rows if "score" in row), strict=True
    )
    _draw_curves(lesson, run.settings, [(steps, curve)], run.folder, float(floor.mean()))
    results: dict[str, Any] = {
        "steps": run.step,
        "updates": run.updates,
        "seconds": round(run.seconds, 2),
        "score": float(scores.mean()),
        "best_score": float(best_scores.mean()),
        "best_step": run.best.record["step"],
        "floor": float(floor.mean()),
        **judgement,
    }
    if sampled is not None:
        results["sampled_score"] = float(sampled.mean())
    about = f"the last agent, on {len(scores)} fresh episodes, std {number(scores.std(), 3)}"
    shows_sampled = sampled is not None and _is_much_better(sampled, scores, results["floor"])
    made_by = {"settings": run.settings_record, "code": run.code, "from": run.origin}
    _conclude(lesson, run.settings, run.folder, results, made_by, about, shows_sampled)


def finish_seeds(lesson: Lesson, settings: Settings, parent: Path) -> None:
    children = run_folder.seed_folders(parent)
    summaries = [read_json(child / "summary.json") for child in children]
    for seed, (child, summary) in enumerate(zip(children, summaries, strict=True), settings.seed):
        if summary.get("seed") != seed or not summary.keys() >= SUMMARY_FIELDS:
            raise UserError(
                f"{child / 'summary.json'} is not what that run wrote. Delete it, and --resume."
            )
    if len({provenance.digest(summary["code"][-1:]) for summary in summaries}) > 1:
        raise UserError(
            f"the seeds in {parent} were finished by different code, so they have no score in"
            f" common. Each has its own summary.json, and `rlcourse compare {parent}` groups them."
        )
    scores = [summary["score"] for summary in summaries]
    results = {name: summaries[0][name] for name in ("steps", "updates")}
    results["seconds"] = round(sum(summary["seconds"] for summary in summaries), 2)
    for name in ("score", "best_score", "best_step", "floor", "sampled_score"):
        if name in summaries[0]:
            results[name] = float(np.median([summary[name] for summary in summaries]))
    results |= {"best_step": round(results["best_step"]), "seeds": len(scores), "scores": scores}
    if not _reference(lesson, settings, summaries[0]["from"]):
        results |= judging.middle_verdict(summaries)
    curves = list(map(run_folder.read_curve, children))
    _draw_curves(lesson, settings, curves, parent, results["floor"])
    extent = f"from {number(min(scores))} to {number(max(scores))}"
    about = f"the last agents: median of {len(scores)} seed(s), {extent}"
    sampled = np.array([summary.get("sampled_score", summary["score"]) for summary in summaries])
    shows_sampled = _is_much_better(sampled, np.array(scores), results["floor"])
    made_by = {name: summaries[0][name] for name in ("settings", "code", "from")}
    _conclude(lesson, settings, parent, results, made_by, about, shows_sampled)


def play(run: Run, gif: Path | None) -> None:
    scores = run.evaluator.final_scores(run.agent)
    if not np.isfinite(scores).all():
        raise UserError(f"the score on {run.settings.env} is NaN or infinite: look at its rewards")
    print(
        f"{len(scores)} episodes: mean {scores.mean():.7g}, std {number(scores.std())},"
        f" min {scores.min():.7g}, max {scores.max():.7g}"
    )
    if gif:
        with suppress(OSError):  # writing the file will say what is wrong
            gif.parent.mkdir(parents=True, exist_ok=True)
        if run.evaluator.save_gif(run.agent, gif):
            print(f"GIF: {gif}")


def _reference(lesson: Lesson, settings: Settings, origin: Any) -> reference.Reference | None:
    return None if origin else reference.matching(lesson, asdict(settings))


def _finite(run: Run, scores: np.ndarray) -> np.ndarray:
    if not np.isfinite(scores).all():
        raise UserError(
            f"a final episode of {run.settings.env} scored NaN or infinity, so there is no score."
            f" The agent is saved: mend the rewards, and --resume {run.folder}"
        )
    return scores


def _sampled_scores(run: Run) -> np.ndarray | None:
    """Of a stochastic policy that samples its actions, as it does in training."""
    if not run.settings.stochastic:
        return None
    sampling = SimpleNamespace(act=run.agent.explore)
    if hasattr(run.agent, "initial_state"):
        sampling.initial_state = run.agent.initial_state
    return _finite(run, run.evaluator.final_scores(sampling))


def _is_much_better(sampled: np.ndarray, scores: np.ndarray, floor: float) -> bool:
    """By more than noise, and by a tenth of the score's distance from the floor."""
    noise = math.sqrt(sampled.var() / len(sampled) + scores.var() / len(scores))
    gain = sampled.mean() - scores.mean()
    return bool(gain > max(2 * noise, 0.1 * abs(scores.mean() - floor)))


def _title(lesson: Lesson, settings: Settings) -> str:
    return f"{lesson.name}{' baseline' * settings.baseline} on {settings.env}"


def _draw_curves(
    lesson: Lesson, settings: Settings, runs: list[tuple[Any, Any]], where: Path, floor: float
) -> None:
    steps = sorted({step for own, _ in runs for step in own})  # a seed may have skipped some
    curves = [np.interp(steps, *run) for run in runs]
    label = "this run" if len(runs) == 1 else f"these runs: median and range of {len(runs)} seeds"
    with plots.figure(where / "curve.png") as (axes,):
        plots.reference_bands(axes, reference.nearest(lesson, asdict(settings)))
        axes.axhline(floor, color="firebrick", linestyle=":", linewidth=1, label="floor")
        plots.band(axes, steps, curves, label, "tab:blue", linewidth=2, marker=".")
        axes.set_ylabel("success rate" if settings.goals else "score")
        axes.set_title(_title(lesson, settings))


def _conclude(
    lesson: Lesson,
    settings: Settings,
    where: Path,
    results: dict[str, Any],
    made_by: dict[str, Any],
    about: str,
    shows_sampled: bool,
) -> None:
    score = results["score"]
    known = _reference(lesson, settings, made_by["from"])
    verdict = reference.verdict(known, score) if known else results["verdict"]
    summary = {"format": FORMAT, "lesson": lesson.name, "env": settings.env, "seed": settings.seed}
    write_json(where / "summary.json", summary | results | {"verdict": verdict} | made_by)
    finish_pending(where)

    print(f"\nscore      {number(score)} ({about})")
    if shows_sampled:
        print(
            f"sampled    {number(results['sampled_score'])} (sampling each action, as in training)"
        )
        print(
            "           The score is that of the likeliest action, which does worse here: a policy"
        )
        print("           may rely on chance, for instance where different states look alike.")
    at = f"step {results['best_step']:,}"
    print(f"best       {number(results['best_score'])} (the agent of the best evaluation, at {at})")
    print(f"floor      {number(results['floor'])} (the best with no learning)")
    if known:
        met = "met" if score >= known.target else "not met"
        print(f"reference  {known.method.describe()}; target {number(known.target)}, {met}")
    if known and known.baseline:
        print(f"baseline   {known.baseline.describe()}")
    print(f"verdict    {verdict}")
    if not known:
        judging.explain(results)
    elif verdict == reference.BEHIND and settings.baseline:
        print("           A baseline is judged against the method, so this may be as it should.")
    elif verdict == reference.BEHIND:
        check = command(sys.executable, "-m", "rlcourse", "check", lesson.folder)
        print(f"           First check your code: {check}")
        print(f"           {lesson.check_first}")
        unlucky = f"{known.seeds_behind} of the {len(known.method.scores)} reference seeds"
        print(f"           If all is well, try another --seed: {unlucky} end behind too.")
    pictures = sorted(path for path in where.iterdir() if path.suffix in (".png", ".gif"))
    print("pictures   " + "\n           ".join(map(str, pictures)))
