"""From an id to an environment, or to a message that says why there is none."""

import ctypes
import importlib
import importlib.util
import os
import re
import sys
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import find_highest_version, load_env_creator, parse_env_id
from gymnasium.spaces import Dict, Discrete

from rlcourse.envs.contract import PORTING, adopted
from rlcourse.envs.minigrid_view import OneHotView
from rlcourse.errors import UserError, missing_package
from rlcourse.settings import Settings

# Ids that exist only once a package has been imported: pattern -> (module, name to install).
PLUGINS = {
    r"^ALE/|NoFrameskip-": ("ale_py", "ale-py"),
    r"^Panda": ("panda_gym", "panda-gym"),
    r"^dm_control/": ("shimmy", "shimmy[dm-control]"),
    r"^(MiniGrid|BabyAI)-": ("minigrid", "minigrid"),
    r"^MinAtar/": ("minatar", "minatar"),
    r"^(Fetch|Hand|AdroitHand|PointMaze|AntMaze|Franka)": (
        "gymnasium_robotics",
        "gymnasium-robotics",
    ),
    r"^(mo-|deep-sea-|fruit-tree|four-room|resource-gath|fishwood|breakable-|minecart)": (
        "mo_gymnasium",
        "mo-gymnasium",
    ),
}
HINTS = {
    "panda_gym": "\nIts simulator has a wheel only for Python 3.11 on Linux x86-64. Elsewhere,"
    " that needs a C++ compiler. With none, leave this environment for a conda one, from the"
    " course's folder:"
    "\n  conda create -n rlcourse -c conda-forge pybullet python=3.12 pip"
    "\n  conda activate rlcourse"
    "\n  python -m pip install -r requirements.txt panda-gym"
}
TESTED = ("gymnasium.envs.", "ale_py.", "minigrid.", "panda_gym.", "mo_gymnasium.", "shimmy.")
NOISY = ("panda_gym", "ale_py", "mo_gymnasium")
GYMNASIUM_EXTRAS = ("box2d", "mujoco", "jax")
os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")


class _QuickDiscrete(Discrete):
    """The classic control tasks check each action, which takes a third of their step."""

    def contains(self, x: Any) -> bool:
        return 0 <= x < int(self.n) if type(x) is int else super().contains(x)


def make(settings: Settings, render_mode: str | None = None) -> gym.Env:
    env_id = settings.env
    spec = spec_of(env_id)
    source = str(spec.entry_point)
    limit = spec.max_episode_steps or settings.episode_limit
    options = {"max_episode_steps": limit, **settings.env_options(spec)}
    options |= settings.constructor_arguments()
    if source.startswith("gymnasium.envs."):  # its own need no wrappers that check them
        spec = replace(spec, order_enforce=False, disable_env_checker=True)
    foreign = bool(spec.additional_wrappers) or not source.startswith(TESTED)
    if foreign:  # Gymnasium's own wrappers would fail before ours could say why
        spec, limit = replace(spec, order_enforce=False), options["max_episode_steps"]
        options |= {"max_episode_steps": -1, "disable_env_checker": True}
    if render_mode:
        options["render_mode"] = render_mode
    try:
        if source.startswith("gymnasium.envs.mujoco") or spec.namespace == "dm_control":
            importlib.import_module("mujoco")
        _prepare_mujoco()
        if settings.renders and _draws_arrays(spec):
            options["render_mode"] = "rgb_array"
        with _silence() if source.startswith(NOISY) else nullcontext():
            env = gym.make(spec, **options)
        _prepare_mujoco()  # another package's environment may only now have imported it
        env = adopted(env, settings, limit) if foreign else env
        if source.startswith("gymnasium.envs.classic") and type(env.action_space) is Discrete:
            env.unwrapped.action_space = _QuickDiscrete(env.action_space.n)
        if render_mode == "human" and env.render_mode == "rgb_array":
            env = gym.wrappers.HumanRendering(env)
        is_grid = source.startswith("minigrid.") and isinstance(env.observation_space, Dict)
        return OneHotView(env) if is_grid else env
    except TypeError as error:
        said = str(error).partition(" was raised from")[0]
        if re.search(r"\(\) (missing|got an unexpected)", said) and not _is_from_their_code(error):
            advice = "--env-kwargs KEY=VALUE gives its arguments"
            advice = "Let it take render_mode=None" if "'render_mode'" in said else advice
            raise UserError(f"{env_id} cannot be made: {said}. {advice}.") from None
        if re.search(r"must inherit from the gymnasium.Env|Gym is incompatible", said):
            raise UserError(f"{env_id} must be a subclass of gymnasium.Env. {PORTING}") from None
        _blame_arguments(settings, error)
        raise
    except (AssertionError, KeyError, ValueError) as error:
        _blame_arguments(settings, error)
        raise
    except (gym.error.DependencyNotInstalled, ImportError) as error:
        for extra in GYMNASIUM_EXTRAS:
            if f"gymnasium.envs.{extra}" in str(spec.entry_point):
                raise missing_package(env_id, f"gymnasium[{extra}]") from None
        home = getattr(spec.entry_point, "__module__", spec.entry_point)
        if str(home).startswith("gymnasium."):
            newest = _newest(spec.namespace, spec.name)
            advice = f" Try {newest}." if newest != spec.id else ""
            raise UserError(f"{env_id} cannot be made: {error}{advice}") from None
        raise


def _prepare_mujoco() -> None:
    if mujoco := sys.modules.get("mujoco"):
        mujoco.set_mju_user_warning(_ignore)  # or it warns into a file in the working directory
        if sys.platform == "linux" and not os.environ.get("DISPLAY"):
            os.environ.setdefault("MUJOCO_GL", "egl")


def _is_from_their_code(error: BaseException) -> bool:
    """`gymnasium.make` raises a constructor's TypeError again, so look at the first one too."""
    first = error.__cause__ or error.__context__ or error
    frames = [frame for one in (error, first) for frame, _ in traceback.walk_tb(one.__traceback__)]
    packages = {frame.f_globals["__name__"].partition(".")[0] for frame in frames}
    return not packages <= {"rlcourse", "gymnasium", "numpy"}


def _blame_arguments(settings: Settings, error: Exception) -> None:
    """Gymnasium's own code fails only for bad arguments. A learner's bug keeps its traceback."""
    if settings.env_kwargs and not _is_from_their_code(error):
        said = str(error).partition(" was raised from")[0]
        pairs = " ".join(settings.env_kwargs)
        raise UserError(
            f"{settings.env} cannot be made with --env-kwargs {pairs}: {said}"
        ) from None


def _draws_arrays(spec: gym.envs.registration.EnvSpec) -> bool:
    """A function that makes an environment declares nothing, so look at what it makes."""
    maker: Any = spec.entry_point
    maker = load_env_creator(maker) if isinstance(maker, str) else maker
    metadata: Any = getattr(maker, "metadata", None)
    if not isinstance(metadata, dict):
        with gym.make(spec) as sample:
            metadata = sample.metadata
    return "rgb_array" in metadata.get("render_modes", ())


def render(env: gym.Env) -> Any:
    """A frame. A simulator that cannot draw here is explained; a learner's own bug is not."""
    try:
        return env.render()
    except Exception as error:
        if not type(env).__module__.startswith(
            ("gymnasium.envs.mujoco", "gymnasium_rob", "shimmy")
        ):
            raise
        raise UserError(
            f"MuJoCo cannot draw here: {error!r}. With no display it needs the system's EGL,"
            " which on Debian is the package libegl1."
        ) from None


def _ignore(message: str) -> None:
    pass


@contextmanager
def _silence() -> Iterator[None]:
    """pybullet and the Atari emulator print banners from C, and MO-Gymnasium warns of its types."""
    kept = {stream: os.dup(stream) for stream in (1, 2)}
    with open(os.devnull, "w") as nowhere:
        for stream in kept:
            os.dup2(nowhere.fileno(), stream)
    try:
        yield
    finally:
        ctypes.CDLL("ucrtbase" if os.name == "nt" else None).fflush(None)
        for stream, copy in kept.items():
            os.dup2(copy, stream)
            os.close(copy)


def spec_of(env_id: str) -> gym.envs.registration.EnvSpec:
    module, _, name = env_id.rpartition(":")
    if module:
        _import_own(module)
    for pattern, (plugin, package) in PLUGINS.items():
        if name not in gym.registry and re.search(pattern, name):
            if importlib.util.find_spec(plugin) is None:
                raise UserError(f"{missing_package(name, package)}{HINTS.get(plugin, '')}")
            importlib.import_module(plugin)
            if plugin == "minatar":  # it registers nothing until it is asked to
                importlib.import_module("minatar.gym").register_envs()
    if name not in gym.registry and importlib.util.find_spec("ale_py"):
        importlib.import_module("ale_py")  # it also has plain ids, such as Pong-v4
    try:
        namespace, base, version = parse_env_id(name)
        newest = _newest(namespace, base)
        if version is not None and name not in gym.registry and newest in gym.registry:
            raise UserError(f"the environment {name} is not available; use {newest}")
        with warnings.catch_warnings(action="ignore"):
            return gym.spec(newest if version is None else name)
    except gym.error.Error as error:
        raise UserError(f"unknown environment {env_id!r}: {error}") from None


def _newest(namespace: str | None, name: str) -> str:
    version = find_highest_version(namespace, name)
    return gym.envs.registration.get_env_id(namespace, name, version)


def _import_own(module: str) -> None:
    """Import the `module` of `module:Id`, looking in the working directory last."""
    if module.endswith(".py") or not all(part.isidentifier() for part in module.split(".")):
        raise UserError(f"{module!r} is not a module name. For my_env.py, write --env my_env:Id")
    if module in sys.modules:
        return
    sys.path.append(os.getcwd())
    try:
        importlib.import_module(module)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise  # the module is there, and one of its own imports is not
        raise UserError(
            f"there is no module {module!r}. Run from the folder that holds it, or install it."
        ) from None


def refuse_code_from(folder: Path, env_id: str) -> None:
    """A saved `module:Id` asks for an import, and the run folder may be a stranger's.

    Code that came with a run can lie in its folder, in the --seeds folder above it, or in a package
    that holds either. Python's own modules, and programs, are never environments.
    """
    module = env_id.rpartition(":")[0]
    if not module:
        return
    folder, parts = folder.resolve(), module.split(".")
    if (folder.parent / "config.json").exists():
        folder = folder.parent
    suspect = parts[0] in sys.stdlib_module_names or "__main__" in parts
    suspect |= Path.cwd().resolve().is_relative_to(folder)
    spec = PathFinder.find_spec(parts[0], [*sys.path, os.getcwd()])  # this imports nothing
    for place in (spec.submodule_search_locations or [spec.origin or ""]) if spec else []:
        code = Path(place).resolve()
        suspect |= code.is_relative_to(folder) or folder.is_relative_to(code)
    if suspect:
        raise UserError(
            f"{folder} asks to import {module!r}, which could run code that came with the folder."
            " If you trust it, repeat its environment with --env module:Id, or in Python with env=."
        )
