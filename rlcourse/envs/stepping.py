"""Three ways to step a row of environments. They give the same results at different speeds."""

import atexit
import multiprocessing
import signal
import traceback
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from types import SimpleNamespace
from typing import Any, Self

import gymnasium as gym
import numpy as np

from rlcourse import ram
from rlcourse.envs.adapter import Env
from rlcourse.errors import UserError
from rlcourse.settings import Settings

FEWEST_FOR_ARRAYS = 4  # CartPoles; below this, stepping them one by one is quicker
SECONDS_TO_CLOSE = 30

# Observations, rewards, terminated and truncated, each with an entry for every environment;
# and the score of each environment whose episode is over.
Outcome = tuple[Sequence[Any], Sequence[Any], Sequence[Any], Sequence[Any], dict[int, float]]


def make(settings: Settings, first: Env) -> "Pool":
    """The pool closes `first` with its other environments."""
    if settings.workers:
        return Workers(settings, first)
    untouched = not (first.wrapped or settings.rescale or settings.env_kwargs)
    if settings.env == "CartPole-v1" and untouched and settings.num_envs >= FEWEST_FOR_ARRAYS:
        return CartPoles(settings, first)
    return OneByOne([first]).filled(settings, settings.num_envs)


class OneByOne:
    def __init__(self, envs: list[Env]) -> None:
        self.envs = envs

    def filled(self, settings: Settings, count: int) -> Self:
        with ExitStack() as if_it_fails:
            if_it_fails.callback(self.close)
            while len(self.envs) < count:
                self.envs.append(Env(settings))
            if_it_fails.pop_all()
        return self

    def action_masks(self) -> np.ndarray | None:
        if self.envs[0].action_mask is None:
            return None
        return np.array([env.action_mask for env in self.envs])

    def start(self, i: int, seed: int, actions: Sequence[Any] = ()) -> np.ndarray | None:
        """Reset one environment and replay these actions. None if they end the episode."""
        env = self.envs[i]
        observation = env.reset(seed)
        for action in actions:
            observation = env.step(action)[0]
            if env.over:
                return None
        return observation

    def close(self) -> None:
        while self.envs:
            self.envs.pop().close()

    def step(self, actions: Any) -> Outcome:
        if len(self.envs) == 1:  # the usual case, and quicker on its own
            env = self.envs[0]
            observation, reward, terminated, truncated = env.step(actions.tolist()[0])
            scores = {0: env.score} if env.over else {}
            return (observation,), (reward,), (terminated,), (truncated,), scores
        outcomes = map(Env.step, self.envs, actions.tolist())
        observations, rewards, all_terminated, all_truncated = zip(*outcomes, strict=True)
        scores = {i: env.score for i, env in enumerate(self.envs) if env.over}
        return observations, rewards, all_terminated, all_truncated, scores


class CartPoles:
    """Gymnasium's CartPole on arrays. Its own reset comes a step late and takes no seed, so each
    episode is begun in an ordinary CartPole and copied in."""

    def __init__(self, settings: Settings, first: Env) -> None:
        self.single = OneByOne([first])
        self.cartpole: Any = first.gym.unwrapped
        self.all: Any = gym.make_vec(settings.env, settings.num_envs, "vector_entry_point")
        self.all.reset(seed=0)
        # Its own check of the actions takes a fifth of each step.
        quicker: Any = SimpleNamespace(contains=lambda actions: set(actions.tolist()) <= {0, 1})
        self.all.action_space = quicker

    def start(self, i: int, seed: int, actions: Sequence[Any] = ()) -> np.ndarray | None:
        observation = self.single.start(0, seed, actions)
        self.all.state[:, i] = self.cartpole.state
        self.all.steps[i], self.all.prev_done[i] = len(actions), False
        return observation

    def action_masks(self) -> None:
        return None

    def close(self) -> None:
        self.single.close()

    def step(self, actions: Any) -> Outcome:
        observation, reward, terminated, truncated, _ = self.all.step(actions)
        over = self.all.prev_done.nonzero()[0].tolist()
        scores = {i: float(self.all.steps[i]) for i in over}  # each step earns 1
        return observation, reward, terminated, truncated, scores


class Workers:
    """Processes that each step a share of the environments, one by one."""

    def __init__(self, settings: Settings, first: Env) -> None:
        self.first = OneByOne([first])  # in this process, where it judges goals
        each = ram.per_process(with_buffers=False)
        ram.require(settings.workers * each, "this many workers", "Lower --workers.")
        self.name = settings.env
        shares = np.array_split(range(settings.num_envs), settings.workers)
        self.shares = [slice(int(share[0]), int(share[-1]) + 1) for share in shares]
        self.places = [(w, i) for w, share in enumerate(shares) for i in range(len(share))]
        spawn = multiprocessing.get_context("spawn")
        self.pipes, self.workers = [], []
        for share in shares:
            ours, theirs = spawn.Pipe()
            worker = spawn.Process(target=_work, args=(theirs, settings, len(share)), daemon=True)
            worker.start()
            atexit.register(worker.kill)  # it ignores the SIGTERM that multiprocessing would send
            theirs.close()
            self.pipes.append(ours)
            self.workers.append(worker)

    def close(self) -> None:
        """A worker whose pipe closes then closes its environments and ends."""
        for pipe in self.pipes:
            pipe.close()
        for worker in self.workers:
            worker.join(timeout=SECONDS_TO_CLOSE)
            worker.kill()
        self.first.close()

    def action_masks(self) -> np.ndarray | None:
        for worker in range(len(self.shares)):
            self._ask(worker, "action_masks")
        masks = [self._answer(worker) for worker in range(len(self.shares))]
        return None if masks[0] is None else np.concatenate(masks)

    def start(self, i: int, seed: int, actions: Sequence[Any] = ()) -> np.ndarray | None:
        worker, place = self.places[i]
        self._ask(worker, "start", place, seed, actions)
        return self._answer(worker)

    def step(self, actions: Any) -> Outcome:
        for worker, share in enumerate(self.shares):
            self._ask(worker, "step", actions[share])
        outcome: Any = [], [], [], [], {}
        for worker, share in enumerate(self.shares):
            *columns, scores = self._answer(worker)
            for whole, part in zip(outcome, columns, strict=False):
                whole.extend(part)
            outcome[-1].update({share.start + i: score for i, score in scores.items()})
        return outcome

    def _ask(self, worker: int, *request: Any) -> None:
        with suppress(ConnectionError):  # `_answer` will say what became of it
            self.pipes[worker].send(request)

    def _answer(self, worker: int) -> Any:
        try:
            answer = self.pipes[worker].recv()
        except (EOFError, ConnectionError):
            raise UserError(f"a worker that ran {self.name} has died. Try --workers 0.") from None
        if isinstance(answer, Exception):
            raise answer
        return answer


def _work(pipe: Any, settings: Settings, count: int) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # the run still needs us, to finish its step
        signal.signal(number, signal.SIG_IGN)
    try:
        with closing(OneByOne([]).filled(settings, count)) as pool:
            while True:
                try:
                    method, *arguments = pipe.recv()
                except (EOFError, ConnectionError):
                    return
                pipe.send(getattr(pool, method)(*arguments))
    except Exception as error:
        bug = RuntimeError(f"in a worker:\n{traceback.format_exc()}")
        with suppress(ConnectionError):
            pipe.send(error if isinstance(error, UserError) else bug)


Pool = OneByOne | CartPoles | Workers
