"""The code of docs/python.md runs as shown, and so does a real Jupyter kernel."""

import re
import shlex
import sys
import threading

import pytest

from rlcourse.__main__ import main as command
from tests.harness import ROOT, metrics


def test_the_page_runs_from_top_to_bottom(tmp_path, monkeypatch):
    pytest.importorskip("onnxruntime")
    monkeypatch.chdir(tmp_path)
    page, names, totals = (ROOT / "docs/python.md").read_text("utf-8"), {}, []
    for language, code in re.findall(r"```(\w+)\n(.*?)```", page, re.S):
        if language == "python":
            exec(code, names)
            totals += [names.pop("total")] if "total" in names else []
        else:
            monkeypatch.setattr(sys, "argv", shlex.split(code.splitlines()[-1]))
            command()
    assert len(totals) == 2 and totals[0] == totals[1] > 20
    assert len({trial.value for trial in names["study"].trials}) > 1
    assert names["best"].settings.lr == names["study"].best_params["lr"]


ASYNC_CLIENT = "jupyter_client.asynchronous.AsyncKernelClient"
CELLS = [
    "import gymnasium as gym, rlcourse",
    "first = rlcourse.train('PER/ranked', preset='smoke', out='first')",
    "second = rlcourse.train('HER/bitflip', preset='smoke')",
    "rlcourse.train('policy_gradient/vpg', steps=10**8, evaluations=10_000, out='stopped')",
    "again = rlcourse.train('PER/ranked', preset='smoke', out='again')",
    """
from tests.deployment.loops import play
for result in first, second:
    policy = rlcourse.load(result.folder)
    assert play(policy, policy.make_env(), policy.settings)[0] == result.score
rlcourse.load('stopped')(gym.make('CartPole-v1').reset()[0])
""",
]


@pytest.mark.slow
def test_a_kernel_trains_and_loads_lessons_in_turn_and_survives_an_interrupt(tmp_path, monkeypatch):
    from jupyter_client import KernelManager
    from nbclient import NotebookClient
    from nbformat.v4 import new_code_cell, new_notebook

    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    notebook = new_notebook(cells=list(map(new_code_cell, CELLS)))
    client = NotebookClient(notebook, timeout=600, allow_errors=True)

    def press_stop_once_training():
        while not ((tmp_path / "stopped/metrics.csv").exists() or over.wait(0.05)):
            pass
        if not over.is_set():
            kernel.interrupt_kernel()

    client.km = kernel = KernelManager(ip="127.0.0.1", client_class=ASYNC_CLIENT)
    over = threading.Event()
    threading.Thread(target=press_stop_once_training).start()
    try:
        client.execute(cwd=tmp_path, cleanup_kc=True)
    finally:
        over.set()

    errors = [[x for x in cell.outputs if x.output_type == "error"] for cell in notebook.cells]
    assert list(map(len, errors)) == [0, 0, 0, 1, 0, 0], errors
    assert errors[3][0].ename == "KeyboardInterrupt" and "resume=" in errors[3][0].evalue
    assert metrics(tmp_path / "again") == metrics(tmp_path / "first")
