"""What a run shows while it trains: a bar on a terminal, plain lines elsewhere, and TensorBoard."""

import sys
import time
from collections.abc import Mapping
from pathlib import Path

from tqdm import tqdm

from rlcourse import ranks
from rlcourse.reporting.tables import number


class Progress:
    def __init__(self, step: int, total: int, tensorboard: Path | None) -> None:
        self.first, self.total, self.started = step, total, time.monotonic()
        self.plain = not sys.stderr.isatty() or ranks.rank > 0  # whose lines go nowhere
        self.bar = tqdm(
            initial=step, total=total, unit="step", disable=self.plain, smoothing=0.1, leave=False
        )
        if self.plain:
            print(f"step {step:,} of {total:,}")
        self.writer = None
        if tensorboard:
            from torch.utils.tensorboard import SummaryWriter

            self.writer = SummaryWriter(str(tensorboard), purge_step=step + 1)

    def advance(self, step: int) -> None:
        self.bar.update(min(step, self.total) - self.bar.n)

    def report(self, row: Mapping[str, float]) -> None:
        step = int(row["step"])
        score = f"score {number(row['score'])}" if "score" in row else "not evaluated"
        if self.plain:
            pace = (time.monotonic() - self.started) / (step - self.first)
            left = tqdm.format_interval(pace * max(0, self.total - step))
            print(f"step {step:,} of {self.total:,}  {score}  {left} left")
        else:
            self.bar.set_postfix_str(score)
        if self.writer:
            for name in row.keys() - {"step"}:
                self.writer.add_scalar(name, row[name], step)

    def close(self) -> None:
        self.bar.close()
        if self.writer:
            self.writer.close()
