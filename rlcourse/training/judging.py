"""A run with no reference: gathering what its verdict needs, and saying that verdict in words."""

import textwrap
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from rlcourse import ranks
from rlcourse.errors import note
from rlcourse.reporting import diagnosis
from rlcourse.reporting.tables import number
from rlcourse.training.run import Run


def judge(
    run: Run,
    scores: np.ndarray,
    best_scores: np.ndarray,
    sampled_scores: np.ndarray | None,
    floor: np.ndarray,
    never_finishes: bool,
) -> dict[str, Any]:
    """The threshold, verdict and causes for summary.json. Every rank must call this."""
    tally, threshold = run.tally, run.evaluator.threshold()
    is_over_floor = _is_over_floor(run, scores, floor)
    verdict = diagnosis.verdict(scores.mean(), is_over_floor, threshold, floor.mean())
    causes: dict[str, str] = {}
    if ranks.rank > 0:
        return {}
    if verdict == diagnosis.NOT_LEARNING:
        action_space, actions = _actions(run)
        evidence = diagnosis.Evidence(
            rows=run.rows,
            updates=run.updates,
            tally=tally,
            never_finishes=never_finishes,
            action_space=action_space,
            actions=actions,
            scores=scores,
            best_scores=best_scores,
            sampled_scores=sampled_scores,
            floor=floor,
        )
        causes = diagnosis.causes(evidence)
    elif never_finishes:
        limit = f"--episode-limit, {run.settings.episode_limit:,} steps"
        note(f"no episode finished: the score is of episodes that were cut at {limit}")
    elif not tally.episodes:
        note("no episode finished in training")
    return {"threshold": threshold, "verdict": verdict, "causes": causes}


def _is_over_floor(run: Run, scores: np.ndarray, floor: np.ndarray) -> bool:
    """Where the final episodes leave it open, more are played. They count for this alone."""
    if not run.updates or scores.mean() <= floor.mean():
        return False
    evaluator = run.evaluator
    may_be_luck = not np.ptp(scores) and len(scores) < diagnosis.ENOUGH_EPISODES
    if evaluator.floor_agent and (may_be_luck or not diagnosis.is_clearly_above(scores, floor)):
        scores, floor = map(evaluator.second_look, (run.agent, evaluator.floor_agent))
    return diagnosis.is_clearly_above(scores, floor)


def _actions(run: Run) -> tuple[Any, np.ndarray]:
    """The action space, and if it is continuous, some of the last agent's actions."""
    space = run.evaluator.first_env().action_space
    if not (isinstance(space, Box) and hasattr(run.agent, "act")):
        return space, np.zeros((1, 1))
    return space, np.array(
        [step.action for number in range(5) for step in run.episode(200, number)]
    )


def middle_verdict(summaries: list[dict[str, Any]]) -> dict[str, Any]:
    """The median seed's, or the worse of the middle two, with the failing seeds' causes."""
    order = [diagnosis.NOT_LEARNING, diagnosis.LEARNING, diagnosis.SOLVED]
    verdicts = sorted((summary["verdict"] for summary in summaries), key=order.index)
    verdict = verdicts[(len(verdicts) - 1) // 2]
    causes: dict[str, str] = {}
    for summary in summaries if verdict == diagnosis.NOT_LEARNING else ():
        for cause, signs in summary["causes"].items():
            causes.setdefault(cause, f"on seed {summary['seed']}, {signs}")
    return {"threshold": summaries[0]["threshold"], "verdict": verdict, "causes": causes}


def explain(results: dict[str, Any]) -> None:
    threshold, verdict = results["threshold"], results["verdict"]
    lines = []
    if verdict == diagnosis.NOT_LEARNING:
        lines.append("The score is not clearly over the floor." if results["updates"] else "")
        lines += [f"{cause.capitalize()}: {signs}" for cause, signs in results["causes"].items()]
        lines += ["No one cause stands out."] * (not results["causes"])
        lines.append(f"What to try next is in the course's {diagnosis.GUIDE}.")
    elif threshold is not None:
        lines.append(f"The task's registered threshold is {number(threshold)}.")
    else:
        lines.append("The score is clearly over the floor. No threshold says when it is enough.")
    for line in filter(None, lines):
        print(
            textwrap.fill(
                line,
                100,
                initial_indent=" " * 11,
                subsequent_indent=" " * 13,
                break_on_hyphens=False,
            )
        )
