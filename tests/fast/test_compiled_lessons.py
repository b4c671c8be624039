"""The lessons themselves, compiled and eager."""

import re
import shutil

import pytest
import torch

from rlcourse.fast import compiler, libraries
from rlcourse.lesson import find
from rlcourse.storage import checkpoint
from rlcourse.training import conclusion
from tests.harness import every_training_lesson, metrics, module, python, slow_except

needs_compiler = pytest.mark.skipif(not compiler.available(), reason="no C++ compiler")


@needs_compiler
def test_a_torch_without_our_private_names_costs_only_speed(tmp_path):
    script = find("dqn").folder / "main.py"
    (tmp_path / "stripped.py").write_text(
        "import runpy, sys, torch._dynamo\n"
        "del torch._fused_adam_, torch._C._aoti\n"
        "sys.modules['torch._inductor'] = None\n"
        f"sys.path.insert(0, {str(script.parent)!r})\n"
        f"runpy.run_path({str(script)!r}, run_name='__main__')\n"
    )
    output = python("stripped.py", "--preset", "smoke", "--compile", "on", cwd=tmp_path)
    assert "runs eagerly" in output and "verdict" in output


@every_training_lesson
def test_every_lessons_update_passes_its_guards_and_audits(one, main, monkeypatch):
    """With the traced graph in place of a library, so that this is quick."""
    config = module(one.name, "main").Config
    graphs = []

    def replaying(graph, inputs):
        graphs.append(graph)
        return torch.no_grad()(lambda inputs: graph(*inputs))

    monkeypatch.setattr(compiler, "available", lambda: True)
    monkeypatch.setattr(compiler, "build", replaying)
    monkeypatch.setattr(conclusion, "finish_run", lambda *_: None)
    result = main(one, "--preset", "smoke", "--compile", "on", "--evaluations", 1)
    assert result.code == 0 and ("eagerly" not in result.output) == config.compiles, result.output
    assert bool(graphs) == config.compiles


def test_a_run_that_had_to_go_on_eagerly_resumes_eagerly(main, monkeypatch, tmp_path):
    monkeypatch.setattr(compiler, "available", lambda: True)
    monkeypatch.delattr(compiler, "build")
    assert (
        "runs eagerly" in main("dqn", "--preset", "smoke", "--compile", "on", "--out", "run").output
    )
    with checkpoint.load(tmp_path / "run") as saved:
        assert saved["eager"] == ["Agent.learn"]


@pytest.mark.slow
@needs_compiler
@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        (
            "dqn",
            "self.target.load_state_dict(self.online.state_dict())",
            "for a, b in zip(self.target.parameters(), self.online.parameters()): a.data = b.data.clone()",  # noqa: E501
        ),
        ("ddpg", ".lerp_(", ".data = POLYAK("),
        ("robotic", ".lerp_(", ".data = POLYAK("),
    ],
)
def test_a_target_network_updated_through_data_learns_the_same_compiled(name, old, new, tmp_path):
    if name == "robotic":
        pytest.importorskip("panda_gym")
    folder = shutil.copytree(find(name).folder, tmp_path / "mine")
    (path,) = [x for x in folder.glob("*.py") if old in x.read_text() and "test" not in x.name]
    source = path.read_text().replace(old, new)
    path.write_text(
        re.sub(r"(\w+)\.data = POLYAK\((\w+)", r"\1.data = \1.data.lerp(\2.data", source)
    )
    for mode in ("on", "off"):
        flags = "--preset", "smoke", "--compile", mode, "--precision", "float32", "--out", mode
        assert ("eagerly" in python(folder / "main.py", *flags, cwd=tmp_path)) == (mode == "on")
    for compiled, eager in zip(metrics(tmp_path / "on"), metrics(tmp_path / "off"), strict=True):
        for column, value in eager.items():
            assert float(compiled[column]) == pytest.approx(float(value), rel=0.02), column


@needs_compiler
@slow_except()
def test_compiled_and_eager_lessons_agree_and_a_compiled_run_resumes(one, main, tmp_path):
    for mode in ("on", "off"):
        result = main(one, "--preset", "smoke", "--compile", mode, "--out", mode)
        compiles = mode == "off" or module(one.name, "main").Config.compiles
        assert result.code == 0 and ("eagerly" not in result.output) == compiles
    compiled, eager = metrics(tmp_path / "on"), metrics(tmp_path / "off")
    for name, value in eager[0].items():  # later on, rounding can tip an argmax and the runs part
        assert float(compiled[0][name]) == pytest.approx(float(value), rel=0.02), name

    (tmp_path / "on" / checkpoint.LATEST).unlink()  # go back to the one before
    assert "step 0 of" not in main(one, "--resume", "on").output
    assert metrics(tmp_path / "on") == compiled


def test_the_quicker_products_keep_float32s_precision():
    a, b = torch.randn(2, 256, 256)
    try:
        libraries.multiply_with_onednn(True)
        product = a @ b
    finally:
        libraries.multiply_with_onednn(False)
    assert (product - a.double() @ b.double()).abs().max() < 1e-3  # bfloat16 errs by 0.1
