"""Every lesson on a GPU, where there is one."""

import pytest
import torch

from rlcourse.storage import checkpoint
from tests.harness import every_training_lesson, metrics, module

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
FLAGS = ("--preset", "smoke", "--device", "cuda")


@every_training_lesson
def test_a_cuda_graph_learns_as_the_eager_update_does_and_its_run_moves_to_a_cpu(
    one, main, tmp_path
):
    for mode in ("on", "off"):
        result = main(one, *FLAGS, "--compile", mode, "--out", mode)
        compiles = mode == "off" or module(one.name, "main").Config.compiles
        assert result.code == 0 and ("eagerly" not in result.output) == compiles, result.output
    graph, eager = metrics(tmp_path / "on"), metrics(tmp_path / "off")
    for name, value in eager[0].items():
        assert float(graph[0][name]) == pytest.approx(float(value), rel=0.05, abs=1e-3), name

    assert "mean" in main(one, "--play", "on").output
    for folder, device in ("on", "cuda"), ("off", "cpu"):
        (tmp_path / folder / checkpoint.LATEST).unlink()
        result = main(one, "--resume", folder, "--device", device)
        assert result.code == 0 and "step 0 of" not in result.output
        assert len(metrics(tmp_path / folder)) == len(eager)
