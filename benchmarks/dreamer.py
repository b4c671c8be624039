"""Dreamer's updates a second, against SheepRL's Dreamer V1 with the same sizes.

Both learn from 24 sequences of 12 steps and dream 12 steps from every state. On `state` the two do
the same work. On `pixels`, 64 x 64 grey frames, the convolutions differ: each has its own layout.
"""

import sys
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box, Dict

from benchmarks.timing import lesson_module

TIME, BATCH, HORIZON, WIDTH, LATENT, DEPTH = 12, 24, 12, 64, 8, 16
SPACES: dict[str, Box] = {"state": Box(-1, 1, (3,)), "pixels": Box(0, 255, (1, 64, 64), np.uint8)}


def observations(kind: str) -> torch.Tensor:
    rows = np.array([SPACES[kind].sample() for _ in range(TIME * BATCH)])
    return torch.from_numpy(rows).unflatten(0, (TIME, BATCH))


def ours(kind: str, compiled: bool) -> Callable[[], Any]:
    from rlcourse.fast.mode import Mode
    from rlcourse.training import hardware

    sizes = {
        "recurrent_size": WIDTH,
        "latent": LATENT,
        "depth": DEPTH,
        "hidden": (WIDTH, WIDTH),
        "size": 64,
    }
    config = lesson_module("dreamer", "main").Config(
        pixels=kind == "pixels", horizon=HORIZON, dream_every=1, device="cpu", **sizes
    )
    config = hardware.settle(replace(config, compile="on" if compiled else "off"))
    hardware.prepare(config)
    agent = lesson_module("dreamer", "agent").Agent(SPACES[kind], Box(-1, 1, (1,)), config)
    action, reward = torch.rand(TIME, BATCH, 1), torch.rand(TIME, BATCH)
    columns = observations(kind), action, reward, reward < 0, reward < 0
    batch = lesson_module("dreamer", "memory").Sequences(*columns)
    mode = Mode(compiles=compiled, bfloat16=config.precision == "bfloat16")

    def update() -> None:
        with mode.applied():
            agent.learn(batch)

    return update


def sheeprl(kind: str) -> Callable[[], Any]:
    import hydra
    from lightning import Fabric
    from omegaconf import OmegaConf
    from sheeprl.algos.dreamer_v1.agent import build_agent
    from sheeprl.algos.dreamer_v1.dreamer_v1 import train
    from sheeprl.utils.utils import dotdict

    changes: dict[str, Any] = {
        "dense_units": WIDTH,
        "mlp_layers": 1,
        "actor.mlp_layers": 2,
        "critic.mlp_layers": 2,
        "horizon": HORIZON,
        "per_rank_batch_size": BATCH,
        "per_rank_sequence_length": TIME,
        "world_model.stochastic_size": LATENT,
        "world_model.use_continues": True,
        "world_model.discount_model.mlp_layers": 1,
        "world_model.observation_model.mlp_layers": 2,
        "world_model.encoder.cnn_channels_multiplier": DEPTH // 2,  # its second layer is our first
        "world_model.recurrent_model.recurrent_state_size": WIDTH,
        "world_model.transition_model.hidden_size": WIDTH,
        "world_model.representation_model.hidden_size": WIDTH,
    }
    for keys, used in ("cnn_keys", kind == "pixels"), ("mlp_keys", kind == "state"):
        changes |= {f"{keys}.{part}": "[x]" if used else "[]" for part in ("encoder", "decoder")}
    overrides = ["exp=dreamer_v1", "env=gym", *(f"algo.{k}={v}" for k, v in changes.items())]
    with hydra.initialize_config_module("sheeprl.configs", version_base="1.3"):
        composed = hydra.compose("config", overrides)
    parts = ("algo", "env", "distribution", "fabric", "metric")
    config = dotdict({part: OmegaConf.to_container(composed[part], resolve=True) for part in parts})
    torch.distributions.Distribution.set_default_validate_args(False)  # as its own launcher does
    fabric = Fabric(accelerator="cpu", devices=1)
    *networks, _ = build_agent(fabric, [1], True, config, Dict(x=SPACES[kind]))
    optimizers = fabric.setup_optimizers(*(torch.optim.Adam(x.parameters()) for x in networks))
    data = {name: torch.rand(TIME, BATCH, 1) for name in ("actions", "rewards")}
    data |= {name: torch.zeros(TIME, BATCH, 1) for name in ("terminated", "truncated", "is_first")}
    data["x"] = observations(kind).float()
    return lambda: train(fabric, *networks, *optimizers, dict(data), None, config)


if __name__ == "__main__":
    name, kind = sys.argv[1:]
    torch.set_num_threads(1)
    update = sheeprl(kind) if name == "sheeprl" else ours(kind, name == "compiled")
    times = []
    for _ in range(30):
        update()
        times.append(time.process_time())
    print("rate", 20 / (times[-1] - times[9]))  # the first ten warm up
