"""One call of a policy as a torch module, with a batch of episodes and their memory in plain sight.

It runs the lesson's own wrappers and `act` on stand-ins for their arrays.
"""

import math
from collections import deque
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from rlcourse.deployment.arrays import Traced, call, tensor
from rlcourse.deployment.observations import Path, arrays_in, assemble
from rlcourse.deployment.policy import Policy
from rlcourse.deployment.tracing import numpy_traced
from rlcourse.envs.actions import MASK

OUTPUTS = ("action", "next_state")
Attribute = tuple[Any, str]  # a wrapper, and the name of something that it remembers


class Graph(nn.Module):
    """A row of `state` is zero at first. It holds those of these that the policy needs: the number
    of calls, the last action, what its wrappers remember, and the agent's own state."""

    def __init__(self, policy: Policy, observations: list[Any]) -> None:
        """The observations are examples, which show what the wrappers remember."""
        super().__init__()
        self.policy, self.preprocessing = policy, policy.preprocessing
        reserved = {*OUTPUTS, *policy.keywords, "state"}
        parts = list(arrays_in(policy.observation_space))
        self.paths = {_name(path, reserved): path for path, _ in parts}
        self.inputs: dict[str, Any] = {_name(path, reserved): space for path, space in parts}
        self.inputs |= {name: space for name, (space, _) in policy.keywords.items()}

        agent = policy.agent
        self.first = agent.initial_state(1) if hasattr(agent, "initial_state") else np.zeros((1, 0))
        self.memory = self._find_memory(observations) if self.preprocessing.remembers else {}
        self.shapes = {"agent": self.first.shape[1:]} if hasattr(agent, "initial_state") else {}
        if self.preprocessing.remembers or policy.repeat > 1 or self.first.any():
            remembered = sum(array.size for array in self.memory.values())
            last = {"calls": (), "action": policy.action_space.shape, "wrappers": (remembered,)}
            self.shapes = last | self.shapes
        self.state_size = sum(map(math.prod, self.shapes.values()))
        if self.state_size:
            self.inputs["state"] = spaces.Box(-np.inf, np.inf, (self.state_size,))

    def example(self, rows: int) -> tuple[Tensor, ...]:
        return tuple(tensor(np.zeros((rows, *x.shape), x.dtype)) for x in self.inputs.values())

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        given = dict(zip(self.inputs, tensors, strict=True))
        old = self._unpack(given.pop("state")) if self.state_size else {}
        new = {}
        with numpy_traced(self.policy.modules.modules.values()):
            inputs, *remembered = torch.vmap(self._preprocess)(given, old)
            if "agent" in old:
                state = tensor(old["agent"], self.first.dtype)
                if self.first.any():
                    state = _where(old["calls"] == 0, tensor(self.first), state)
                action, new["agent"] = self.policy.agent.act(Traced(inputs), Traced(state))
            else:
                masks = (
                    [Traced(given[MASK] > 0)] if self.policy.adapter.action_mask is not None else []
                )
                action = self.policy.agent.act(Traced(inputs), *masks)
            action = torch.vmap(self._raw_action)(tensor(action))
        if not self.state_size:
            return (action,)

        if "calls" in old:
            new |= {"action": action, "wrappers": remembered[0] if remembered else old["wrappers"]}
            if self.policy.repeat > 1:
                decides = old["calls"].long() % self.policy.repeat == 0
                action = _where(decides, action, old["action"].to(action.dtype))
                new = {x: _where(decides, tensor(new[x], np.float32), old[x]) for x in new}
            new["calls"] = old["calls"] + 1
        rows = [tensor(new[x], np.float32)[:, None].flatten(1) for x in self.shapes]
        return action, torch.cat(rows, 1)

    def _unpack(self, state: Tensor) -> dict[str, Tensor]:
        parts = state.split([math.prod(shape) for shape in self.shapes.values()], 1)
        return {
            name: part.reshape(state.shape[0], *shape)
            for (name, shape), part in zip(self.shapes.items(), parts, strict=True)
        }

    def _raw_action(self, action: Tensor) -> Tensor:
        return tensor(self.policy.adapter.raw_action(Traced(action)))

    def _preprocess(self, given: dict[str, Tensor], old: dict[str, Tensor]) -> list[Tensor]:
        """For one episode: the agent's input, and anything that the wrappers then remember."""
        arrays = {path: Traced(given[name]) for name, path in self.paths.items()}
        observation = assemble(self.policy.observation_space, arrays)
        chosen = {name: Traced(given[name]) for name in self.preprocessing.keywords}
        at_first = self._outcome(self.preprocessing.start(observation, chosen))
        if not self.preprocessing.remembers:
            return at_first

        self._remind(old["wrappers"])
        action = Traced(tensor(old["action"], self.policy.action_space.dtype))
        reward = Traced(given["reward"]) if self.preprocessing.reads_reward else None
        later = self._outcome(self.preprocessing.advance(observation, action, reward, chosen))
        return [torch.where(old["calls"] == 0, *pair) for pair in zip(at_first, later, strict=True)]

    def _outcome(self, view: Any) -> list[Tensor]:
        inputs = tensor(self.policy.inputs(view))
        memory = [tensor(getattr(*where), np.float32).flatten() for where in self.memory]
        return [inputs, tensor(call("concatenate", memory))] if memory else [inputs]

    def _remind(self, memory: Tensor) -> None:
        parts = memory.split([x.size for x in self.memory.values()]) if self.memory else ()
        for (where, example), part in zip(self.memory.items(), parts, strict=True):
            value: Any = Traced(tensor(part.reshape(example.shape), example.dtype))
            if isinstance(kept := getattr(*where), deque | list):
                kept.clear()
                kept.extend(value[i] for i in range(len(example)))
            else:
                setattr(*where, value)

    def _find_memory(self, observations: list[Any]) -> dict[Attribute, np.ndarray]:
        """The wrappers' numbers that change with an episode's steps, such as a stack of frames."""
        self.preprocessing.start(observations[0], {})
        before = self._numbers()
        changed: dict[Attribute, np.ndarray] = {}
        for observation in observations:
            self.preprocessing.advance(observation, self.policy.action_space.sample(), None, {})
            now = self._numbers()
            changed |= {x: now[x] for x in before if not np.array_equal(now.get(x, []), before[x])}
        return changed

    def _numbers(self) -> dict[Attribute, np.ndarray]:
        return {
            (wrapper, name): np.array(value)
            for wrapper in self.preprocessing.wrappers
            for name, value in vars(wrapper).items()
            if isinstance(value, np.ndarray | np.number | int | float | deque | list)
        }


def _name(path: Path, reserved: set[str]) -> str:
    """A Dict's arrays go by their keys, unless the graph has another use for the name."""
    name = ".".join(map(str, path))
    is_key = path and isinstance(path[0], str) and name not in reserved
    return name if is_key else f"observation.{name}".rstrip(".")


def _where(rows: Tensor, chosen: Tensor, other: Tensor) -> Tensor:
    return torch.where(rows.reshape(-1, *[1] * (other.ndim - 1)), chosen, other)
