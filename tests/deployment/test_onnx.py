"""`rlcourse onnx`: what it traces, and what it refuses to write."""

import sys

import numpy as np
import pytest
import torch

from rlcourse import UserError
from rlcourse.commands.onnx import save_onnx
from rlcourse.deployment import arrays, tracing
from rlcourse.deployment.arrays import Traced

onnxruntime = pytest.importorskip("onnxruntime")
GREEDY = "predict(self.online, observation).argmax(1)"


def written(x, index, value):
    x = x.copy()
    x[index] = value
    return x


@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.tanh(2 * x - np.arange(4)) ** 2 / 3,
        lambda x: (x > 0).sum(1) + x.astype(int).mean(1) + x.max(1) - np.min(x, axis=1),
        lambda x: np.where(~(x < 0) & (x != 1), x, 0.5).clip(-1, None).round(),
        lambda x: x[np.arange(3), x.argmax(1)][:, None] @ np.ones((1, 2), np.float32),
        lambda x: np.concatenate([x.T, np.ones((1, 3))]).take([2, 0], axis=1).flatten(),
        lambda x: np.stack([x, -x], -1).transpose(2, 0, 1).reshape(2, -1),
        lambda x: np.hstack([np.column_stack([x.argmin(1), x]), np.zeros_like(x)]),
        lambda x: np.moveaxis(np.expand_dims(x, 0), 0, 2).squeeze(2).dot(x[0]),
        lambda x: written(x, (slice(None), slice(1, 3)), x[:, :2]),
        lambda x: written(x, (np.arange(3), x.argmax(1)), 7),
        lambda x: written(x, x < 0, 0),
        lambda x: np.any(x > 1, axis=1) | np.all(x < 0, 1),
    ],
)
def test_the_stand_in_gives_numpys_values_and_types(function):
    x = np.random.default_rng(0).normal(0, 2, (3, 4)).astype(np.float32)
    found = arrays.tensor(function(Traced(torch.tensor(x)))).numpy()
    np.testing.assert_allclose(found, function(x), rtol=1e-5, strict=True)


@pytest.mark.parametrize("size", [(20, 24), (10, 12), (7, 9), (30, 40), (30, 9)])
def test_traced_images_are_within_one_level_of_opencvs(size):
    cv2 = pytest.importorskip("cv2")

    def shrink(image):
        small = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
        return small, cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)

    image = np.random.default_rng(0).integers(256, size=(24, 20, 3), dtype=np.uint8)
    with tracing.numpy_traced([]):
        found = shrink(Traced(torch.tensor(image)))
    for traced, expected in zip(found, shrink(image), strict=True):
        np.testing.assert_allclose(traced.data.numpy().astype(int), expected, atol=1)
        assert (traced.data.numpy() == expected).mean() > 0.8


@pytest.mark.parametrize(
    ("new", "message"),
    [
        (f"{GREEDY} if observation[0, 0] > 0 else 1 - {GREEDY}", r"(?s)depends on.*agent.py, line"),
        pytest.param(f"np.sort({GREEDY})", "sort cannot be traced", marks=pytest.mark.slow),
        (f"({GREEDY} + np.random.randint(2)) % 2", "does not act as the policy does"),
    ],
)
def test_a_graph_that_is_not_the_policy_is_refused(new, message, trained, edited, tmp_path):
    mine, file = edited("dqn", "agent.py", GREEDY, new), tmp_path / "policy.onnx"
    file.write_text("earlier")
    with pytest.raises(UserError, match=message):
        save_onnx(trained(mine), file, False, str(mine), None)
    assert file.read_text() == "earlier"


def test_the_file_stands_alone_and_a_keyword_is_optional_in_a_batch(trained, tmp_path):
    save_onnx(trained("skills"), tmp_path / "policy.onnx", False, None, None)
    (file,) = tmp_path.iterdir()
    assert b"agent.py" not in file.read_bytes() and b"rlcourse" not in file.read_bytes()
    session = onnxruntime.InferenceSession(file.read_bytes())
    feed = {"observation": np.zeros((3, 2), np.float32)}
    (default,), (chosen,) = (
        session.run(None, feed | x) for x in ({}, {"skill": np.array([1, 0, 2])})
    )
    assert np.isclose(default, chosen).all(1).tolist() == [False, True, False]


@pytest.mark.slow
def test_a_first_state_that_is_not_zero_is_inside_the_graph(trained, edited, tmp_path):
    mine = edited("recurrent_ppo", "agent.py", "np.zeros((rows, self", "np.ones((rows, self")
    save_onnx(trained(mine, env="Pendulum-v1"), tmp_path / "policy.onnx", False, str(mine), None)


@pytest.mark.parametrize(
    ("name", "message"), [("config.json", "exists"), ("no/x.onnx", "folder"), (".", "name a file")]
)
def test_a_bad_file_name_loses_nothing(name, message, trained):
    with pytest.raises(UserError, match=message):
        save_onnx(trained("dqn"), trained("dqn") / name, False, None, None)


def test_a_missing_package_prints_its_install_command(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "onnxscript", None)
    with pytest.raises(UserError, match="pip install onnxscript"):
        save_onnx(tmp_path, tmp_path / "x.onnx", False, None, None)
