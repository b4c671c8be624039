"""The building blocks, against NumPy and torch."""

import numpy as np
import pytest
import torch

from rlcourse.parts import normalizer, schedules


@pytest.mark.parametrize("seed", range(10))
def test_the_normalizer_matches_numpy_however_the_rows_arrive(seed):
    rng = np.random.default_rng(seed)
    rows = rng.normal([0, 10, 100, 1e6], [1, 0, 30, 0.5], (60, 4))
    running = normalizer.Normalizer((4,))
    for part in np.split(rows, np.unique(rng.integers(1, 60, 6 * seed))):
        running.observe(part)
    np.testing.assert_allclose([running.mean, running.variance], [rows.mean(0), rows.var(0)], 1e-6)
    assert np.isfinite(running.scale(rows)).all()


def test_the_cosine_schedule_is_torchs():
    optimizer = torch.optim.SGD([torch.zeros(1)], 0.5)
    theirs = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 10, 0.1)
    for step in range(11):
        assert schedules.cosine(0.5, 0.1, step / 10) == pytest.approx(theirs.get_last_lr()[0])
        optimizer.step()
        theirs.step()
