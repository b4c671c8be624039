"""The share of a run that goes to scoring it: python -m benchmarks.evaluation LESSON ENV STEPS"""

import sys
import tempfile
import time
from collections.abc import Callable
from functools import wraps
from typing import Any

import rlcourse
from rlcourse.training.evaluation import Evaluator

SCORING = ("selection_score", "final_scores", "floor_scores", "second_look")


def main(lesson: str, env: str, steps: str) -> None:
    spent = {"scoring": 0.0, "GIF": 0.0}

    def timed(method: Callable[..., Any], purpose: str) -> Callable[..., Any]:
        @wraps(method)
        def call(*arguments: Any) -> Any:
            started = time.process_time()
            result = method(*arguments)
            spent[purpose] += time.process_time() - started
            return result

        return call

    for name, purpose in (dict.fromkeys(SCORING, "scoring") | {"save_gif": "GIF"}).items():
        setattr(Evaluator, name, timed(getattr(Evaluator, name), purpose))
    with tempfile.TemporaryDirectory() as out:
        rlcourse.train(lesson, env=env, steps=int(steps), out=out, quiet=True)
    total = time.process_time()
    shares = ", ".join(f"{purpose} {seconds / total:.0%}" for purpose, seconds in spent.items())
    print(f"{lesson} on {env}: {total:.0f} s of CPU, {shares}")


if __name__ == "__main__":
    main(*sys.argv[1:])
