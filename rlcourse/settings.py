"""The settings that every lesson has, and the limits that a setting can declare."""

import ast
import json
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, fields
from typing import Annotated, Any, ClassVar, Literal, Self, get_args, get_origin, get_type_hints

from rlcourse.errors import UserError


@dataclass(frozen=True)
class Limit:
    low: float
    high: float
    words: str


Count = Annotated[int, Limit(1, 2**53, "a whole number from 1 to 2^53")]
Whole = Annotated[int, Limit(0, 2**53, "a whole number from 0 to 2^53")]
Fraction = Annotated[float, Limit(0, 1, "between 0 and 1")]
Positive = Annotated[float, Limit(math.ulp(0), 1e38, "above 0 and finite")]
NonNegative = Annotated[float, Limit(0, 1e38, "0 or more, and finite")]
Seed = Annotated[int, Limit(0, 2**32 - 1, "a whole number from 0 to 2^32 - 1")]
Few = Annotated[int, Limit(1, 10_000, "a whole number from 1 to 10,000")]

# These choose a sample or a way to compute it. All other settings define the experiment.
INCIDENTAL = ("seed", "device", "compile", "precision", "workers", "tensorboard")


@dataclass(frozen=True, kw_only=True)
class Workload:
    """How much learning a run does. It decides what each `auto` becomes, and what is refused."""

    batch_size: int  # transitions, or sequences, in each update
    steps_per_update: float  # environment steps of one rank
    hidden: tuple[int, ...] | None = None  # the hidden layers' sizes, if --hidden sets them
    sequence_length: int = 1
    warmup: int = 0  # environment steps before the first update
    capacity: int | None = None  # of the replay buffer, if --capacity sets it

    @property
    def rows(self) -> int:
        return self.batch_size * self.sequence_length


@dataclass(frozen=True)
class Settings:
    # What a lesson's Config declares to the kit. These are not flags.
    actions: ClassVar[str] = "discrete"  # or "continuous" (vectors in [-1, 1]), or "either"
    images: ClassVar[bool] = False  # the lesson has a network for (channels, height, width)
    compiles: ClassVar[bool] = True  # its batches all have one shape, and it has no nn.LSTM
    fixed_evaluation_seeds: ClassVar[bool] = False  # every evaluation plays the same episodes
    goals: ClassVar[bool] = False  # its environments have goals, and its score is the success rate
    vector_rewards: ClassVar[bool] = False  # its `wrap` gives their worth as info["utility"]
    evaluation_envs: ClassVar[int] = 10  # stepped in parallel; 1 where they are costly to make
    stochastic: ClassVar[bool] = False  # `explore` samples from the policy whose mode `act` takes
    typical_reward: ClassVar[float] = 1.0  # the size that measured rewards are scaled to
    multi_discrete: ClassVar[bool] = False  # it chooses each part of such an action on its own
    supports_ranks: ClassVar[bool] = False  # it runs over MPI, with a field called `ranks`

    env: str = "CartPole-v1"
    """A Gymnasium id, or module:Id for an environment of your own."""
    env_kwargs: tuple[str, ...] = ()
    """Arguments for the environment's constructor, each as KEY=VALUE."""
    seed: Seed = 0
    """The random seed. The same seed gives the same run."""
    steps: Count = 50_000
    """Environment steps, summed over environments."""
    num_envs: Few = 1
    """The number of parallel environments."""
    baseline: bool = False
    """Run the ablation: the same settings with the lesson's idea switched off."""
    evaluations: Few = 20
    """The number of evaluations during the run."""
    eval_episodes: Few | None = None
    """Episodes in each evaluation. With None, as many as a share of the run's steps pays for."""
    final_episodes: Few | None = None
    """Fresh episodes for the final score. With None, as many as that share pays for."""
    episode_limit: Count = 10_000
    """The time limit for an environment that is registered without one."""
    units: Literal["measure", "keep"] = "measure"
    """Standardise observations and scale rewards as measured on random play, or keep them."""
    rescale: bool = False
    """Rescale each observation feature that has finite bounds to [-1, 1]."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """The device that the networks train on."""
    compile: Literal["auto", "on", "off"] = "auto"
    """Compile the update. With off, it runs eagerly."""
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    """The floating-point type of the hidden layers during an update."""
    workers: Whole = 0
    """Worker processes that step the training environments. With 0 they run in this one."""
    tensorboard: bool = False
    """Also write the metrics for TensorBoard."""

    def as_baseline(self) -> Self:
        """The same settings with the lesson's idea switched off."""
        raise UserError("this lesson has no baseline")

    def fitted(self, time_limit: int | None) -> Self:
        """General settings, fitted to `steps` and to the task's time limit. Flags then apply."""
        return self

    def env_options(self, spec: Any) -> dict[str, Any]:
        """Keyword arguments for `gymnasium.make`."""
        return {}

    def constructor_arguments(self) -> dict[str, Any]:
        """--env-kwargs, with each value read as a Python literal, as JSON, or else as text."""
        arguments: dict[str, Any] = {}
        for pair in self.env_kwargs:
            key, equals, text = pair.partition("=")
            if not (equals and key.isidentifier()):
                raise UserError(f"--env-kwargs takes KEY=VALUE with no spaces, not {pair!r}")
            arguments[key] = text
            for read in (json.loads, ast.literal_eval):
                with suppress(ValueError, SyntaxError, TypeError, RecursionError):
                    arguments[key] = read(text)
        return arguments

    def wrap(self, env: Any) -> Any:
        """Apply the lesson's wrappers to a new environment."""
        return env

    @property
    def renders(self) -> bool:
        """Whether those wrappers call `render`."""
        return False

    @property
    def reads_masks(self) -> bool:
        """Whether `act` and `explore` take the legal actions, where an environment names them."""
        return False

    @property
    def processes(self) -> int:
        """The number of MPI ranks."""
        return 1

    @property
    def steps_per_action(self) -> int:
        """The action repeat, where each repeat counts towards --steps."""
        return 1

    def workload(self) -> Workload:
        return Workload(batch_size=1, steps_per_update=1)

    def planned_updates(self) -> float:
        workload = self.workload()
        return (self.steps - workload.warmup) / self.processes / workload.steps_per_update

    def validate(self) -> None:
        hints = get_type_hints(type(self), include_extras=True)
        for field in fields(self):
            value = getattr(self, field.name)
            if wanted := _unmet(value, hints[field.name]):
                raise UserError(f"{flag(field.name)} must be {wanted}, not {value!r}")
        self.constructor_arguments()
        if self.workers > self.num_envs:
            raise UserError(f"--workers cannot be more than --num-envs, which is {self.num_envs}")
        if self.goals and self.rescale:
            raise UserError("--rescale does not go with goals, whose rewards need the raw values")
        workload = self.workload()
        if workload.capacity is not None and workload.batch_size > workload.capacity:
            raise UserError(
                "--batch-size is larger than --capacity: the replay buffer cannot fill a batch"
            )

    @classmethod
    def from_saved(cls, saved: Mapping[str, Any]) -> Self:
        """Settings from a config.json. Ones that it does not mention keep their defaults."""
        values: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in saved.items()
            if name in {field.name for field in fields(cls)}
        }
        settings = cls(**values)
        settings.validate()
        return settings


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def experiment(values: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that two runs must share to be samples of the same thing."""
    return {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in values.items()
        if name not in INCIDENTAL and (value or name != "env_kwargs")
    }


def _unmet(value: Any, hint: Any) -> str | None:
    """What the value should have been, in words, or None if it is acceptable."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated and isinstance(limit := arguments[1], Limit):
        fits = not _unmet(value, arguments[0]) and limit.low <= value <= limit.high
        return None if fits else limit.words
    if origin is Literal:
        return None if value in arguments else "one of " + ", ".join(map(str, arguments))
    if origin is tuple:
        if not isinstance(value, tuple):
            return "a list"
        return next(filter(None, (_unmet(item, arguments[0]) for item in value)), None)
    if type(None) in arguments:
        return None if value is None else _unmet(value, arguments[0])
    if hint in (bool, int, float, str):
        fits = type(value) is hint or (hint is float and type(value) is int)
        return None if fits else f"of type {hint.__name__}"
    return None
