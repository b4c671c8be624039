"""A policy as an ONNX model, which is checked against the policy under onnxruntime."""

import copy
import logging
import traceback
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager, redirect_stderr
from dataclasses import dataclass
from functools import reduce
from io import StringIO
from operator import getitem
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from gymnasium.spaces import Box
from onnx import helper, numpy_helper

from rlcourse.deployment.graph import OUTPUTS, Graph
from rlcourse.deployment.policy import Policy
from rlcourse.envs.actions import MASK, random_legal, read_mask
from rlcourse.errors import UserError

SEQUENCES, LENGTH = 16, 12  # of the observations that the check compares actions on
TOLERANCE = 1e-3  # of a continuous action, in units of its range's radius


def export(policy: Policy) -> onnx.ModelProto:
    """The policy's model, if it acts as the policy does. Tracing uses the policy up."""
    trial = _play(policy)
    try:
        graph = Graph(policy, [call.observation for calls in trial for call in calls])
        model = _convert(graph)
    except Exception as error:  # any of torch's, or of code that met a stand-in for its array
        raise UserError(_why_not(error, policy.modules.folder)) from None
    for name, (space, default) in policy.keywords.items():
        if default is not None:
            _give_default(model.graph, name, np.array([default], space.dtype))
    _verify(model, graph, trial)
    return model


def _convert(graph: Graph) -> onnx.ModelProto:
    rows = [{0: torch.export.Dim.DYNAMIC}] * len(graph.inputs)
    with _quiet(), torch.no_grad():
        program = torch.export.export(graph, graph.example(3), dynamic_shapes=(tuple(rows),))
        converted = torch.onnx.export(
            program,
            input_names=list(graph.inputs),
            output_names=OUTPUTS[: 1 + bool(graph.state_size)],
            verbose=False,
        )
    assert converted
    model = converted.model_proto
    batch = {value.type.tensor_type.shape.dim[0].dim_param for value in model.graph.input}
    for value in (*model.graph.input, *model.graph.output, *model.graph.value_info):
        for dimension in value.type.tensor_type.shape.dim:
            if dimension.dim_param in batch:
                dimension.dim_param = "batch"
    for part in (model.graph, *model.graph.node):  # these name the source's files on this machine
        del part.metadata_props[:]
    return model


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter logs what it skips, and prints half a graph when it fails."""
    before = logging.root.manager.disable
    logging.disable()
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stderr(StringIO()):
            yield
    finally:
        logging.disable(before)


def _why_not(error: BaseException, lesson: Path) -> str:
    where = ""
    for frame in traceback.extract_tb(error.__traceback__):
        if Path(frame.filename).parent == lesson:
            where = f"\n  {frame.filename}, line {frame.lineno}: {frame.line}"
    while error.__cause__:
        error = error.__cause__
    said = str(error).strip().partition("\n")[0][:300] or type(error).__name__
    return f"this policy cannot be made into an ONNX graph: {said}{where}"


def _give_default(graph: onnx.GraphProto, name: str, row: np.ndarray) -> None:
    """An input that is also an initializer may be left out. Its one row then serves the batch."""
    for node in graph.node:
        node.input[:] = [f"{name}/rows" if x == name else x for x in node.input]
    row_shape = numpy_helper.from_array(np.array(row.shape[1:], np.int64), f"{name}/row_shape")
    graph.initializer.extend([numpy_helper.from_array(row, name), row_shape])
    for node in (  # last first
        helper.make_node("Expand", [name, f"{name}/shape"], [f"{name}/rows"]),
        helper.make_node("Concat", [f"{name}/batch", row_shape.name], [f"{name}/shape"], axis=0),
        helper.make_node("Shape", [graph.input[0].name], [f"{name}/batch"], end=1),
    ):
        graph.node.insert(0, node)
    declared = next(value for value in graph.input if value.name == name)
    declared.type.tensor_type.shape.dim[0].dim_param = f"{name}_batch"


@dataclass
class _Call:
    observation: Any
    keywords: dict[str, Any]
    action: Any


def _play(policy: Policy) -> list[list[_Call]]:
    """Sequences of calls. In every other one the environment gets random actions, for variety."""
    sequences: list[list[_Call]] = [[] for _ in range(SEQUENCES)]
    masked = policy.adapter.action_mask is not None
    with closing(policy.make_env()) as env:
        observation, info = env.reset(seed=0)
        for space in (env.action_space, *(space for space, _ in policy.keywords.values())):
            space.seed(0)
        for number, calls in enumerate(sequences):
            policy.reset()
            for _ in range(LENGTH):
                keywords = {name: space.sample() for name, (space, _) in policy.keywords.items()}
                mask = read_mask(env, observation, info, policy.settings.env) if masked else None
                keywords |= {MASK: mask} if MASK in keywords else {}
                action = policy(observation, **keywords)
                calls.append(_Call(copy.deepcopy(observation), keywords, action))
                taken = random_legal(env.action_space, mask) if number % 2 else action
                observation, _, terminated, truncated, info = env.step(taken)
                if terminated or truncated:
                    observation, info = env.reset()
    return sequences


def _verify(model: onnx.ModelProto, graph: Graph, sequences: list[list[_Call]]) -> None:
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        batches = [sequences[:1], sequences[1:]]
        wrong = sum(_sequences_that_differ(session, graph, batch) for batch in batches)
    except Exception as error:  # onnxruntime's errors have no class in common
        raise UserError(f"onnxruntime cannot run this policy's graph: {error}") from None
    if wrong > 1:  # rounding can tip a choice between two that are level, and what follows from it
        raise UserError(
            f"the ONNX graph does not act as the policy does in {wrong} of {SEQUENCES} trials."
            " A graph cannot hold random numbers, or memory that is not in the agent's state."
        )


def _sequences_that_differ(session: Any, graph: Graph, sequences: list[list[_Call]]) -> int:
    adapter = graph.policy.adapter
    tolerance = 0.0
    if isinstance(adapter.raw_actions, Box):
        ones = np.ones(adapter.action_space.shape)
        tolerance = TOLERANCE * (adapter.raw_action(ones) - adapter.raw_action(-ones)) / 2
    state = [np.zeros((len(sequences), graph.state_size), np.float32)]
    alike = np.ones(len(sequences), bool)
    for calls in zip(*sequences, strict=True):
        columns: dict[str, Any] = {x: [c.keywords[x] for c in calls] for x in graph.policy.keywords}
        for name, path in graph.paths.items():
            columns[name] = [reduce(getitem, path, call.observation) for call in calls]
        if graph.state_size:
            (columns["state"],) = state
        feed = {name: np.array(columns[name], space.dtype) for name, space in graph.inputs.items()}
        actions, *state = session.run(None, feed)
        close = np.abs(actions - [call.action for call in calls]) <= tolerance
        alike &= close.reshape(len(calls), -1).all(1)
    return int((~alike).sum())
