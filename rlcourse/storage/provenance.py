"""What made a run: its settings, and a fingerprint of each file of its code."""

import ast
import hashlib
import json
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from rlcourse.errors import UserError
from rlcourse.lesson import KIT
from rlcourse.settings import experiment, flag

Fingerprint = dict[str, str]  # for each file, a digest of what it does
NOT_TRAINING = ("picture", "rlcourse")  # an export has the kit inside it
UNRECORDED: Fingerprint = {"code": "unrecorded"}  # of the steps taken under format 1


def digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:8]


def fingerprint(script: Path, env_id: str) -> Fingerprint:
    """Of the lesson's files that training imports, the kit's parts, and a `module:Id`'s module.

    Comments, docstrings, layout and pictures do not count. Nor do the defaults and presets in
    config.py, since the settings that a run used are recorded themselves.
    """
    files = {
        path.relative_to(script.parent).as_posix(): digest(_meaning(path))
        for path in _imported_by(script, script.parent, set())
    }
    files["rlcourse/parts"] = digest([_meaning(path) for path in sorted(KIT.glob("parts/*.py"))])
    own_module = getattr(sys.modules.get(env_id.rpartition(":")[0]), "__file__", None) or ""
    if own_module.endswith(".py"):
        files[Path(own_module).name] = digest(_meaning(Path(own_module)))
    return dict(sorted(files.items()))


def _imported_by(path: Path, root: Path, found: set[Path]) -> Iterable[Path]:
    """The file, and all under `root` that it imports, directly or not."""
    found.add(path)
    for node in ast.walk(ast.parse(path.read_bytes())):
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        base, prefix = root, ""
        if isinstance(node, ast.ImportFrom):
            base = path.parents[node.level - 1] if node.level else root
            prefix = f"{node.module}." if node.module else ""
        for alias in node.names:
            parts = (prefix + alias.name).split(".")
            for depth in range(1, len(parts) + 1) if parts[0] not in NOT_TRAINING else ():
                module = base.joinpath(*parts[:depth])
                for file in (module.with_name(f"{module.name}.py"), module / "__init__.py"):
                    if file not in found and file.is_file():
                        _imported_by(file, root, found)
    return found


def _meaning(path: Path) -> str:
    tree = ast.parse(path.read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [line for line in node.body if not _is_text(line)]
        if isinstance(node, ast.ClassDef) and node.name == "Config":
            node.body = [line for line in node.body if not isinstance(line, ast.AnnAssign)]
    if path.name == "config.py":
        tree.body = [line for line in tree.body if not _is_preset(line)]
    return ast.unparse(tree)


def _is_text(line: ast.stmt) -> bool:
    return isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant)


def _is_preset(line: ast.stmt) -> bool:
    names = {node.id for node in ast.walk(line) if isinstance(node, ast.Name)}
    return isinstance(line, ast.Assign | ast.AnnAssign) and bool(names & {"Config", "replace"})


def settings_record(values: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that cannot change during a run."""
    return experiment(values) | {"seed": values["seed"]}


def require_unedited(
    config_file: Path, claimed: Mapping[str, Any], used: Mapping[str, Any]
) -> None:
    """Refuse a config.json that no longer says what the run was trained with."""
    for name, value in used.items():
        if name in claimed and claimed[name] != value:
            raise UserError(
                f"{config_file} gives {name} as {claimed[name]!r}, and the run was trained with"
                f" {value!r}. Put that back. To train on with another setting, start a new run:"
                f" --from {config_file.parent} {flag(name)} ..."
            )
