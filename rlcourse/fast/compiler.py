"""Turn a traced graph into a shared library with Inductor, and keep it for the next run."""

import hashlib
import os
import shutil
import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path

import torch
from filelock import FileLock
from torch import Tensor

from rlcourse.errors import note
from rlcourse.fast import rewrites


def available() -> bool:
    """Whether the C++ compiler that Inductor would call is there."""
    default = {"darwin": "clang++", "win32": "cl"}.get(sys.platform, "g++")
    return shutil.which(os.environ.get("CXX", default)) is not None


def build(
    graph: torch.fx.GraphModule, inputs: list[Tensor]
) -> Callable[[list[Tensor]], list[Tensor]]:
    layouts = [(tensor.shape, tensor.stride(), tensor.dtype) for tensor in inputs]
    machine = (torch.__version__, dict(torch.cpu.get_capabilities()), torch.get_num_threads())
    recipe = repr((graph.code, layouts, machine)).encode() + Path(rewrites.__file__).read_bytes()
    cache = Path(torch.hub.get_dir()).with_name("rlcourse")
    cache.mkdir(parents=True, exist_ok=True)
    library = cache / f"{_digest(recipe)}.so"
    checksum = library.with_suffix(".sha256")  # loading a damaged library would crash the process
    with FileLock(library.with_suffix(".lock")):  # seeds that start together compile once
        present = library.exists() and checksum.exists()
        if not present or checksum.read_bytes() != _digest(library.read_bytes()).encode():
            note("compiling the update, once for these settings (about half a minute)")
            _compile(graph, inputs, library)
            checksum.write_text(_digest(library.read_bytes()))
    return torch._C._aoti.AOTIModelContainerRunnerCpu(str(library), 1).run


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _compile(graph: torch.fx.GraphModule, inputs: list[Tensor], library: Path) -> None:
    from torch._inductor import aot_compile

    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        options = {
            "aot_inductor.output_path": f"{scratch}/update.so",
            "compile_threads": 1,
            "pattern_matcher": False,  # it would undo the rewrites
            "fallback_random": True,  # draw the same noise as the eager update
        }
        examples = tuple(tensor.clone() for tensor in inputs)
        with torch.random.fork_rng(devices=[]):
            exported = torch.export.export(rewrites.rewrite(graph, inputs), examples)
            built = aot_compile(exported.module(), examples, options=options)
        partial = library.with_suffix(".partial")
        shutil.copyfile(str(built), partial)
        partial.replace(library)
