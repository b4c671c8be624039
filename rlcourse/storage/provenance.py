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
UNRECORDED: Fingerprint = {"code": "unrecorded"}  # of the steps taken under format 1


def digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:8]


def fingerprint(script: Path, env_id: str) -> Fingerprint:
    """Of the lesson's files that training imports, the kit's parts, and a `module:Id`'s module.

    Comments, docstrings, layout and pictures do not count. Nor do the defaults and presets in
    config.py, since the settings that a run used are recorded themselves.
    """
    files = {path.name: digest(_meaning(path)) for path in _imported_by(script, set())}
    files["rlcourse/parts"] = digest([_meaning(path) for path in sorted(KIT.glob("parts/*.py"))])
    own_module = getattr(sys.modules.get(env_id.rpartition(":")[0]), "__file__", None) or ""
    if own_module.endswith(".py"):
        files[Path(own_module).name] = digest(_meaning(Path(own_module)))
    return dict(sorted(files.items()))


def _imported_by(path: Path, found: set[Path]) -> Iterable[Path]:
    found.add(path)
    for node in ast.walk(ast.parse(path.read_bytes())):
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        for name in [node.module] if isinstance(node, ast.ImportFrom) else names:
            sibling = path.with_name(f"{name}.py")
            if name != "picture" and sibling not in found and sibling.is_file():
                _imported_by(sibling, found)
    return found


def _meaning(path: Path) -> str:
    tree = ast.parse(path.read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            in_config = path.name == "config.py" and not isinstance(node, ast.FunctionDef)
            node.body = [
                x for x in node.body if not _is_text(x) and not (in_config and _is_setting(x))
            ]
    return ast.unparse(tree)


def _is_text(line: ast.stmt) -> bool:
    return isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant)


def _is_setting(line: ast.stmt) -> bool:
    is_preset = isinstance(line, ast.Assign) and any(
        isinstance(node, ast.Name) and node.id in ("Config", "replace") for node in ast.walk(line)
    )
    return is_preset or isinstance(line, ast.AnnAssign)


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
