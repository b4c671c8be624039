"""Build a max-heap from shuffled numbers, and draw it before and after."""

import numpy as np
import tyro

from rlcourse.checks import load
from rlcourse.errors import UserError, plain_errors
from rlcourse.storage import run_folder

import max_heap
from config import Config
from picture import draw_trees


def verdict(before: np.ndarray, after: np.ndarray) -> str:
    """Compare the heap with the reference, which exists only for the default keys."""
    reference = load(__file__, "build")
    if not np.array_equal(before, reference["keys"]):
        return "no reference"
    if np.array_equal(after, reference["after"]):
        return "on track"
    return "behind: `rlcourse check` will say why"


def main(config: Config) -> None:
    if not (1 <= config.size <= 63 and 0 <= config.seed < 2**32):
        raise UserError("--size must be from 1 to 63, and --seed from 0 to 2^32 - 1")
    rng = np.random.RandomState(config.seed)
    keys = rng.choice(np.arange(100), config.size, replace=False)
    heap = max_heap.unordered(keys.copy())
    max_heap.build(heap, config.size)

    path = run_folder.make(config.out, "PER/max_heap") / "heap.png"
    draw_trees({"before": keys, "after": heap.keys}, path)
    print("before  ", *keys)
    print("after   ", *heap.keys)
    print("verdict ", verdict(keys, heap.keys))
    print("picture ", path)


if __name__ == "__main__":
    with plain_errors():
        main(tyro.cli(Config, description=__doc__))
