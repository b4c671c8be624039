"""`rlcourse onnx`: a run's policy as one ONNX file."""

import importlib.util
from pathlib import Path

from rlcourse.errors import UserError, missing_package
from rlcourse.files import write_atomically
from rlcourse.reporting.tables import number
from rlcourse.storage import run_folder

PACKAGES = ("onnx", "onnxruntime", "onnxscript")


def save_onnx(run: Path, file: Path, best: bool, lesson: str | None, env: str | None) -> None:
    if missing := [name for name in PACKAGES if importlib.util.find_spec(name) is None]:
        raise missing_package("rlcourse onnx", *missing)
    run_folder.read_config(run)
    if file.is_dir() or not file.parent.is_dir():
        raise UserError(f"cannot write {file}: name a file, in a folder that exists")
    if file.exists() and file.suffix != ".onnx":
        raise UserError(f"{file} exists, and only a file that ends in .onnx is replaced")

    # Only now, since torch takes seconds to import.
    from onnx.helper import tensor_dtype_to_np_dtype

    from rlcourse.deployment.loading import load
    from rlcourse.deployment.onnx_model import export

    policy = load(run, best, lesson, env)
    model = export(policy)
    with write_atomically(file) as opened:
        opened.write(model.SerializeToString())

    size = number(file.stat().st_size / 1e3)
    print(f"{file} ({size} kB) acts as the policy does, under onnxruntime.")
    optional = {value.name for value in model.graph.initializer}
    for kind, values in ("input", model.graph.input), ("output", model.graph.output):
        for value in values:
            tensor = value.type.tensor_type
            shape = ", ".join(["batch", *(str(size.dim_value) for size in tensor.shape.dim[1:])])
            remark = ", optional" * (value.name in optional)
            remark += ", zeros at first and then next_state" * (value.name == "state")
            dtype = tensor_dtype_to_np_dtype(tensor.elem_type)
            print(f"  {kind:<7}{value.name}: {dtype} ({shape}){remark}")
    if policy.needs_make_env:
        print("Its observations are those of rlcourse.load(RUN).make_env().")
