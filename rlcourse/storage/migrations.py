"""Older runs' settings and checkpoints, converted as they are read. The files stay as they are."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rlcourse.envs.units import Units
from rlcourse.storage.provenance import UNRECORDED

# From format 1 to 2. Each lesson's renamed attributes, sub-modules, classes and metrics.
RENAMED = {
    "DQN/r2d1": {"cutters": "builders", "Cutter": "SequenceBuilder"},
    "HER/bitflip": {"lowest": "min_return", "highest": "max_return"},
    "HER/robotic": {
        "lowest": "min_return",
        "highest": "max_return",
        "habit": "repeater",
        "fresh": "local_sums",
    },
    "policy_gradient/curiosity": {
        "inverse": "inverse_model",
        "ahead": "forward_model",
        "surprise": "prediction_error",
    },
    "policy_gradient/option_critic": {
        "optimizers.0": "actor_optimizer",
        "optimizers.1": "critic_optimizer",
        "optimizers.2": "termination_optimizer",
        "ending": "termination",
        "endings": "termination_critic",
    },
    "policy_gradient/vmpo": {"limits": "kl_bounds"},
    "policy_gradient/discrete_sac": {"image_loss": "reconstruction_loss"},
    "world_models/dreamer": {"image_loss": "reconstruction_loss"},
    "world_models/gp_dynamics": {"fitter": "model_optimizer"},
    "world_models/vae_actor_critic": {"image_loss": "reconstruction_loss"},
    "world_models/video_prediction": {
        "replay": "memory",
        "background": "mean_frame",
        "contrast": "pixel_std",
    },
}
MOVED_MODULES = {"rlcourse.transition": "rlcourse.parts.transitions"}
# Older PPO runs ignored action masks. These tasks have none, so theirs still match the references.
WITHOUT_MASKS = (
    "CartPole-v1",
    "Pendulum-v1",
    "HalfCheetah-v5",
    "Hopper-v5",
    "MiniGrid-DoorKey-5x5-v0",
)


def with_added_settings(config: dict[str, Any]) -> dict[str, Any]:
    """A config.json, with the values that an older run went by for settings that are newer."""
    added: dict[str, Any] = {"units": "keep"}
    if config.get("lesson") == "policy_gradient/ppo":
        added["masks"] = config.get("env") in WITHOUT_MASKS
    if config.get("lesson") in ("policy_gradient/ppo", "policy_gradient/recurrent_ppo"):
        added["advantage_epsilon"] = 1e-8
    return config | {name: value for name, value in added.items() if name not in config}


def upgrade(saved: dict[str, Any], lesson: str) -> dict[str, Any]:
    """A checkpoint's content, in the present format."""
    saved = _from_format_1(saved, lesson) if saved["format"] == 1 else saved
    return _from_format_2(saved)


def _from_format_2(saved: dict[str, Any]) -> dict[str, Any]:
    """Its agents saw the environment's own units. It kept no tally, so none counts against it."""
    kind, (_, envs) = saved["envs"]
    unknown = {"episodes": dict(envs)["finished"], "lowest": -np.inf, "rewarded": True}
    tally = ["dict", list(map(list, unknown.items()))]
    return saved | {
        "units": Units().state_dict(),
        "evaluation_steps": 0,
        "envs": [kind, ["dict", [*envs, ["tally", tally]]]],
    }


def _from_format_1(saved: dict[str, Any], lesson: str) -> dict[str, Any]:
    names = RENAMED.get(lesson, {})

    def metrics(row: Mapping[str, Any]) -> dict[str, Any]:
        return {names.get(name, name): value for name, value in row.items()}

    best = saved["best"] and saved["best"] | {"agent": _convert(saved["best"]["agent"], names)}
    return saved | {
        "tracked": _convert(saved["tracked"], names),
        "episodes": _convert(saved["episodes"], names),
        "best": best and best | {"answers": None},
        "rows": list(map(metrics, saved["rows"])),
        "totals": metrics(saved["totals"]),
        "counts": metrics(saved["counts"]),
        "code": [UNRECORDED],
        # Format 1 did not record these, so nothing is checked against them.
        "settings": {},
        "from": None,
        "spaces": None,
        "answers": None,
        "eager": [],
    }


def _convert(node: Any, names: Mapping[str, str]) -> Any:
    """Walk what `state.capture` wrote, renaming as it goes."""

    def renamed(key: Any) -> Any:
        return ".".join(names.get(x, x) for x in key.split(".")) if isinstance(key, str) else key

    def home(module: str, name: str) -> list[str]:
        return [MOVED_MODULES.get(module, module), renamed(name)]

    match node:
        case ["object", [["rlcourse.fast.adam", "Adam"], fields]]:
            return _adam(fields)
        case ["object", [kind, fields]]:
            fields = {renamed(name): _convert(item, names) for name, item in fields.items()}
            for name in [name for name in fields if f"{name}.0" in names]:  # a list, taken apart
                items = fields.pop(name)[1]
                fields |= {names[f"{name}.{place}"]: item for place, item in enumerate(items)}
            return ["object", [home(*kind), fields]]
        case ["record", [kind, items]]:
            return ["record", [home(*kind), [_convert(item, names) for item in items]]]
        case ["dict", pairs]:
            return ["dict", [[renamed(key), _convert(item, names)] for key, item in pairs]]
        case ["state_dict", content]:
            return ["state_dict", _convert(content, names)]
        case [("list" | "tuple" | "deque") as kind, items]:
            return [kind, [_convert(item, names) for item in items]]
    return node


def _adam(fields: dict[str, Any]) -> Any:
    """Format 1 had an optimizer of its own, with one step count for all its parameters."""
    moments = zip(fields["means"][1], fields["squares"][1], strict=True)
    state = [
        [index, ["dict", [["step", fields["count"]], ["exp_avg", mean], ["exp_avg_sq", square]]]]
        for index, (mean, square) in enumerate(moments)
    ]
    groups = [{"lr": float(np.array(fields["_lr"][1]))}]
    return ["optimizer", [["dict", state], groups, ["list", []]]]
