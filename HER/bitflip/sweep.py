"""Success against the number of bits, with and without hindsight: the paper's figure 1."""

import subprocess
import sys
from pathlib import Path

import tyro

from rlcourse.errors import UserError, plain_errors
from rlcourse.files import read_json
from rlcourse.reporting import plots
from rlcourse.storage import run_folder

LONGEST = 50


def success_rate(bits: int, baseline: bool, seed: int, out: Path) -> float:
    """Train with main.py. Longer strings get more steps: 110,000 for 32 bits, as by default."""
    steps = max(20_000, round(110_000 * (bits / 32) ** 2))
    flags = f"--bits {bits} --steps {steps} --seed {seed}".split()
    if baseline:
        flags.append("--baseline")
    main = Path(__file__).with_name("main.py")
    done = subprocess.run([sys.executable, main, *flags, "--out", out], stdout=subprocess.DEVNULL)
    if done.returncode:
        sys.exit(done.returncode)
    return read_json(out / "summary.json")["score"]


def main(
    bits: tuple[int, ...] = (4, 8, 12, 16, 24, 32), seed: int = 0, out: Path | None = None
) -> None:
    """Train once with hindsight and once without, for each number of bits.

    Args:
        bits: The lengths to try, up to 50.
        seed: The seed of every run.
        out: The folder for the runs and the picture. By default, a new one under ./runs.
    """
    if not bits or not all(1 <= n <= LONGEST for n in bits):
        raise UserError(f"--bits takes one or more numbers from 1 to {LONGEST}")
    where = run_folder.make(out, "bitflip-sweep")
    lengths = sorted(set(bits))
    hindsight = []
    baseline = []
    print("bits  hindsight  none")
    for n in lengths:
        hindsight.append(success_rate(n, baseline=False, seed=seed, out=where / f"hindsight_{n}"))
        baseline.append(success_rate(n, baseline=True, seed=seed, out=where / f"none_{n}"))
        print(f"{n:4} {hindsight[-1]:10.2f} {baseline[-1]:5.2f}")

    with plots.figure(where / "sweep.png") as (axes,):
        axes.plot(lengths, hindsight, "o-", label="DQN with hindsight")
        axes.plot(lengths, baseline, "o--", color="grey", label="DQN")
        axes.set(xlabel="bits", ylabel="success rate", ylim=(-0.03, 1.03))
    print("picture", where / "sweep.png")


if __name__ == "__main__":
    with plain_errors():
        tyro.cli(main)
