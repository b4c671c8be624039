"""Observation normalisation (Andrychowicz et al. 2017, appendix A), over all ranks' data."""

import numpy as np

from rlcourse import ranks

CLIP_RANGE = 5.0  # standard deviations
MIN_STD = 0.01  # or a feature that has hardly moved yet would be blown up


class Normalizer:
    def __init__(self, features: int) -> None:
        # Row 0 counts, row 1 sums and row 2 sums squares, for each feature.
        self.local_sums = np.zeros((3, features))  # this rank's, since `recompute_stats`
        self.totals = np.zeros((3, features))  # all ranks', up to `recompute_stats`
        self.mean = np.zeros(features, np.float32)
        self.std = np.ones(features, np.float32)

    def update(self, rows: np.ndarray) -> None:
        """Count rows of shape (n, features). The mean and std change only at `recompute_stats`."""
        rows = rows.astype(float)
        self.local_sums[0] += len(rows)
        self.local_sums[1] += rows.sum(0)
        self.local_sums[2] += np.square(rows).sum(0)

    def recompute_stats(self) -> None:
        """Add every rank's local sums to the totals, empty them, and recompute the mean and std.

        mean = sum / count;  std = sqrt(max(sum of squares / count - mean^2, MIN_STD^2))
        Write into self.mean[:] and self.std[:], which keeps them float32.
        `ranks.gather(x)` is the list of each rank's x. With nothing counted, nothing changes.
        """
        self.totals += sum(ranks.gather(self.local_sums))
        self.local_sums[:] = 0
        count, total, squares = self.totals
        if count.all():
            mean = total / count
            variance = squares / count - mean**2
            self.mean[:] = mean
            self.std[:] = np.sqrt(np.maximum(variance, MIN_STD**2))

    def normalize(self, rows: np.ndarray) -> np.ndarray:
        """The rows as the networks see them. This never changes the statistics.

        clip((x - mean) / std, -CLIP_RANGE, CLIP_RANGE)
        """
        return ((rows - self.mean) / self.std).clip(-CLIP_RANGE, CLIP_RANGE)
