import numpy as np
import pytest

from rlcourse.reporting.statistics import contest, interquartile_mean, interval


def test_the_interquartile_mean_ignores_the_outer_quarters():
    values = [-900, 1, 2, 3, 4, 9, 10, 900.0]
    low, high = interval(values)
    assert low < interquartile_mean(values) == 4.5 < high


def test_the_interval_covers_the_truth_about_95_times_in_100():
    low, high = interval(np.random.default_rng(0).normal(size=(30, 300)))
    assert 0.9 < ((low < 0) & (high > 0)).mean() < 0.99


@pytest.mark.parametrize(
    ("first", "second", "standing", "p"),
    [  # p counts the splits of the scores that are as one-sided: 20 in all, or 70 for four seeds
        ([4, 5, 6], [1, 2, 3], "ahead", 2 / 20),
        ([9, 9, 9], [500, 500, 500], "behind", 2 / 20),
        ([3, 500, 600], [1, 2, 4], "level", 4 / 20),
        ([500, 500, 500], [500, 9, 9], "level", 8 / 20),
        ([500, 500, 500], [500, 500, 500], "level", 1),
        ([4, 6, 7, 8], [1, 2, 3, 5], "ahead", 4 / 70),
        ([500, 500], [9, 9], None, 1),
    ],
)
def test_a_gap_counts_only_if_chance_rarely_gives_it(first, second, standing, p):
    result = contest(first, second)
    assert result.standing == standing and result.p == pytest.approx(p)
