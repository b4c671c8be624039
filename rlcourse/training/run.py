"""The object that a lesson's `train` is handed. It counts the steps, and between two of them it
evaluates, logs and saves."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import asdict
from functools import reduce
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rlcourse import ranks
from rlcourse.envs import survey
from rlcourse.envs.adapter import Env
from rlcourse.envs.playing import episode_seeds, play_episode
from rlcourse.envs.tally import Tally
from rlcourse.envs.units import Units
from rlcourse.envs.vector import VectorEnv
from rlcourse.errors import UserError, note
from rlcourse.fast.mode import Mode
from rlcourse.parts.transitions import Transition
from rlcourse.reporting.progress import Progress
from rlcourse.settings import Settings
from rlcourse.storage import checkpoint, constants, provenance, run_folder, state
from rlcourse.training import answers, signals
from rlcourse.training.best_agent import BestAgent
from rlcourse.training.evaluation import Evaluator
from rlcourse.training.randomness import GlobalRandomness

SAVE_EVERY_SECONDS = 10
TURNS_PER_MEETING = 50  # ranks agree on saving and stopping only this often, since they must wait
WORK_PER_SAVE = 25  # a large buffer is saved less often, so that saving stays under 4% of the run


class Run:
    folder: Path  # there once `steps` has begun, so that a refused run leaves nothing behind

    def __init__(self, settings: Settings, open_folder: Callable[[], Path]) -> None:
        self.settings = settings
        self.mode = Mode(
            device="cuda" if settings.device == "cuda" else "cpu",
            compiles=settings.compile == "on",
            bfloat16=settings.precision == "bfloat16",
            while_compiling=signals.interruptible,
        )
        self._open_folder = open_folder
        self._randomness = GlobalRandomness()
        self._randomness.seed(settings.seed)
        streams = np.random.default_rng(settings.seed).spawn(2 * ranks.size)
        self.rng, self._episode_rng = streams[2 * ranks.rank :][:2]
        self.units = Units(settings.typical_reward if settings.units == "measure" else 1.0)
        self.evaluator = Evaluator(settings)
        self._tracked: dict[str, Any] = {}
        self._episode_state: dict[str, Any] = {}
        self._envs: VectorEnv | None = None
        self._opening: tuple[Settings, int] | None = None

        self.step = self._previous_step = self.updates = 0
        self.rows: list[dict[str, float]] = []
        self._totals: dict[str, float] = {}  # of what was logged since the last row
        self._counts: dict[str, int] = {}
        self.code: list[provenance.Fingerprint] = []  # each version that has trained it, in order
        self.settings_record = provenance.settings_record(asdict(settings))
        self.origin: Any = None  # with --from, the run that its first agent came from
        self._started = self._saved_at = time.monotonic()
        self._save_seconds = [0.0, 0.0]  # the last two, so that one slow write stretches nothing

    def make_envs(self) -> VectorEnv:
        self._envs = VectorEnv(self.settings, self._episode_rng, self._diverged, self.units)
        return self._envs

    def begin_with(self, settings: Settings, until: int) -> None:
        """Train and evaluate on another task up to this step. No agent from then is kept."""
        self._opening = settings, until

    def track(self, **things: Any) -> None:
        """Save and restore these with the run. The one called `agent` is scored through `act`.

        If a resumed run has to abandon its episodes, those that have an `interrupt()` are told.
        """
        self._tracked |= things

    def track_episodes(self, **things: Any) -> None:
        """Like `track`, for what is only valid if the unfinished episodes can be restored too."""
        self._episode_state |= things

    @property
    def agent(self) -> Any:
        return self._tracked["agent"]

    @property
    def evaluator(self) -> Evaluator:
        return self._evaluator

    @evaluator.setter
    def evaluator(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        evaluator.use(self.units)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def tally(self) -> Tally:
        """Of all ranks' training episodes."""
        assert self._envs
        return reduce(Tally.join, ranks.gather(self._envs.tally), Tally())

    def due(self, period: int) -> int:
        """How many multiples of `period` this rank's steps reach: with one environment, 0 or 1."""
        period *= ranks.size
        return self.step // period - self._previous_step // period

    def log_update(self, **values: Tensor | float) -> None:
        """Count one update, and `log` its values."""
        self.updates += ranks.size  # each rank has learned from a batch of its own
        self._add_up(values)

    def log(self, **values: Tensor | float) -> None:
        """Each value becomes a column of metrics.csv, averaged between rows."""
        self._add_up(values)

    def _add_up(self, values: dict[str, Tensor | float]) -> None:
        for name, value in values.items():
            number = value.item() if isinstance(value, Tensor) else float(value)
            if not math.isfinite(number):
                raise self._diverged(f"the {name} is {'NaN' if math.isnan(number) else number}")
            self._totals[name] = self._totals.get(name, 0.0) + number
            self._counts[name] = self._counts.get(name, 0) + 1

    def episode(self, most_steps: int = 2_000, number: int = 0) -> list[Transition]:
        """One fresh episode of the agent, or its beginning, in its units: for a picture."""
        seed = episode_seeds(self.settings, "final", number + 1)[-1]
        with closing(Env(self.settings, units=self.units)) as env:
            steps = islice(play_episode(env, self.agent, seed), most_steps)
            return list(map(self.units.transition, steps))

    def steps(self) -> Iterator[int]:
        """Yield the number of environment steps that will have been taken after this turn."""
        self.folder = self._open_folder()
        self._initial = constants.initial_values(self._tracked)
        self.best = BestAgent(self.agent, self._answers)
        self._start_alike()
        if self._opening:
            self._change_task(self._opening[0])
        self._resume()
        total, evaluations = self.settings.steps, self.settings.evaluations
        stride = self.settings.num_envs * ranks.size * self.settings.steps_per_action
        writes_events = self.settings.tensorboard and ranks.rank == 0
        progress = Progress(
            self.step, total, self.folder / "tensorboard" if writes_events else None
        )
        stop, next_look = None, 0.0
        signals.defer(True)
        try:
            while self.step < total and not stop:
                if self._opening and self.step <= self._opening[1] < self.step + stride:
                    self._change_task(self.settings)
                    self._interrupt()
                self._previous_step = self.step
                self.step += stride
                yield self.step
                if self.step * evaluations // total > self._previous_step * evaluations // total:
                    progress.report(self._evaluate())
                    stop = self._meet(save_after=0 if len(self.rows) == 1 else 1)
                elif ranks.size > 1:
                    if self.step // stride % TURNS_PER_MEETING == 0:
                        progress.advance(self.step)
                        stop = self._meet(SAVE_EVERY_SECONDS)
                elif signals.pending or time.monotonic() > next_look:
                    next_look = time.monotonic() + 0.1
                    progress.advance(self.step)
                    stop = self._meet(SAVE_EVERY_SECONDS)
        finally:
            progress.close()
        self._save()
        if stop:
            raise stop
        signals.defer(False)

    def take_agent(self, record: dict[str, Any], source: Path) -> None:
        """Give a newly built agent another run's weights, unless it would not be that agent."""
        assert self._envs
        if record["spaces"] not in (None, self._envs.spaces):
            raise UserError(
                f"the agent in {source} has {record['spaces']}, and {self.settings.env} has"
                f" {self._envs.spaces}. An agent can only move to a task with the same spaces."
            )
        with checkpoint.fitting(source):
            state.restore(self.agent, record["agent"], state.TRAINING_ONLY)
            self._take_units(record)
            answers.require_same(self._answers, record["answers"], source)

    def close(self) -> None:
        self.evaluator.close()
        if self._envs:
            self._envs.pool.close()

    def _answers(self) -> answers.Answers:
        """Asking leaves no mark on the agent, and draws no number that training would have had."""
        assert self._envs
        observations = answers.made_up_observations(self._envs.observation_space)
        before = constants.initial_values(self.agent)
        with self._randomness.set_aside([self.rng, *state.find(self.agent, state.GENERATORS)]):
            found = answers.ask(lambda: self.evaluator.answers(self.agent, observations))
        state.restore(self.agent, before, state.TRAINING_ONLY)
        return found

    def _start_afresh(self) -> None:
        run_folder.refuse_to_start_over(self.folder)
        self.origin = run_folder.read_config(self.folder).get("from")
        if self.origin:
            self.take_agent(checkpoint.load_first_agent(self.folder), self.folder)
        if not self.origin and self.settings.units == "measure":
            survey.measure(self.settings, self.units)
        elif self.origin and self.origin["env"] != self.settings.env:
            survey.adapt(self.settings, self.units)
        self._take_units(ranks.from_first({"units": self.units.state_dict()}))

    def _take_units(self, saved: dict[str, Any]) -> None:
        assert self._envs
        self.units.load_state_dict(saved["units"])
        self._envs.look_again()

    def _agree_on_units(self) -> None:
        """A rank may have been the first to see a reward, or to see a feature move."""
        if ranks.size > 1 and self._envs:
            self.units.agree_between_ranks()
            self._envs.look_again()

    def _note_the_code(self, earlier: list[provenance.Fingerprint], saved_answers: Any) -> None:
        """Changed code may go on training, and is recorded. It may not rescore a finished run."""
        if self.step >= self.settings.steps:
            answers.require_same(self._answers, saved_answers, self.folder)
            self.code = earlier
        elif earlier[-1:] == self.code:
            self.code = earlier
        else:
            changed = [name for name, now in self.code[0].items() if earlier[-1].get(name) != now]
            if earlier[-1] != provenance.UNRECORDED:
                note(f"the run goes on with changed code, and records that: {', '.join(changed)}")
            self.code = earlier + self.code
            self.best.ask_again()

    def _change_task(self, settings: Settings) -> None:
        assert self._envs
        self._envs.change_task(settings)
        self.evaluator.close()
        self.evaluator, self.best.record = Evaluator(settings), {}

    def _interrupt(self) -> None:
        for thing in self._tracked.values():
            if hasattr(thing, "interrupt"):
                thing.interrupt()

    def _evaluate(self) -> dict[str, float]:
        self._require_finite_agent()
        self._agree_on_units()
        score = self.evaluator.selection_score(self.agent, self.step)
        row: dict[str, float] = {"step": self.step}
        if score is not None:
            if not math.isfinite(score):
                raise self._diverged("the score is NaN or infinite")
            self.best.consider(self.step, score)
            row["score"] = score

        totals = ranks.gather(self._totals)
        for name, count in self._counts.items():
            row[name] = sum(one[name] for one in totals) / (count * ranks.size)
        if self._envs:
            if recent := [x for one in ranks.gather(self._envs.recent_scores) for x in one]:
                row["train_score"] = float(np.mean(recent))
            row["episodes"] = sum(ranks.gather(self._envs.finished))
        row |= {"updates": self.updates, "seconds": round(self.seconds, 2)}
        self._totals, self._counts = {}, {}
        self.rows.append(row)
        if ranks.rank == 0:
            run_folder.write_metrics(self.folder, self.rows)
        return row

    def _require_finite_agent(self) -> None:
        tensors: list[Tensor] = []
        state.capture(self.agent, tensors.append)
        if not all(np.isfinite(tensor.numpy(force=True)).all() for tensor in tensors):
            raise self._diverged("the agent's weights or gradients are NaN or infinite")

    def _diverged(self, what: str) -> UserError:
        saved = hasattr(self, "folder") and (self.folder / checkpoint.LATEST).exists()
        kept = (
            f"The last good checkpoint is in {self.folder}." if saved else "Nothing was saved yet."
        )
        return UserError(
            f"{what} at step {self.step}, so the run has stopped. {kept}"
            + (" Mend that, and --resume." if "environment" in what else " Try a lower --lr.")
        )

    def _meet(self, save_after: float) -> signals.Stopped | None:
        """Save if that is due on any rank. Return the reason to stop, if any rank has one."""
        self._agree_on_units()
        interval = max(save_after, WORK_PER_SAVE * min(self._save_seconds))
        due = time.monotonic() - self._saved_at > interval
        wishes = ranks.gather((due, signals.pending))
        stop = next((pending for _, pending in wishes if pending), None)
        if not stop and any(due for due, _ in wishes):
            self._save()
        return stop

    def _start_alike(self) -> None:
        """Give all ranks the first one's agent, and then random numbers of their own."""
        if ranks.size > 1:
            tensors: list[Tensor] = []
            state.capture(self.agent, tensors.append)
            firsts = ranks.from_first([tensor.numpy(force=True) for tensor in tensors])
            for tensor, first in zip(tensors, firsts, strict=True):
                tensor.detach().copy_(torch.from_numpy(first))
            self._randomness.seed(int(self.rng.integers(2**32)))

    @property
    def _own_folder(self) -> Path:
        return self.folder / f"rank_{ranks.rank}" if ranks.rank else self.folder

    def _save(self) -> None:
        started = time.monotonic()
        self._require_finite_agent()
        content = {
            "step": self.step,
            "updates": self.updates,
            "seconds": self.seconds,
            "rows": self.rows,
            "totals": self._totals,
            "counts": self._counts,
            "best": self.best.record,
            "settings": self.settings_record,
            "from": self.origin,
            "code": self.code,
            "spaces": self._envs and self._envs.spaces,
            "units": self.units.state_dict(),
            "evaluation_steps": self.evaluator.spent,
            "answers": self._answers(),
            "eager": sorted(self.mode.eager),
            "tracked": constants.without(self._initial, state.capture(self._tracked)),
            "envs": state.capture(self._envs),
            "episodes": state.capture(self._episode_state),
            "randomness": state.capture([self.rng, self._randomness]),
        }
        checkpoint.save(self._own_folder, content)
        ranks.gather(None)  # no rank gets more than one checkpoint ahead of another
        self._saved_at = time.monotonic()
        self._save_seconds = [self._save_seconds[-1], self._saved_at - started]

    def _resume(self) -> None:
        if ranks.size > 1:
            checkpoint.agree_between_ranks(self._own_folder)
        with checkpoint.load(self._own_folder, repair=True) as saved:
            if saved is None:
                self._start_afresh()
                return
            config_file = self.folder / "config.json"
            provenance.require_unedited(config_file, self.settings_record, saved["settings"])
            if saved["step"] >= self.settings.steps:  # a setting that is new since then had no part
                self.settings_record = saved["settings"] or self.settings_record
            self.origin = saved["from"]
            self.mode.eager.update(saved["eager"])
            self.step, self.updates = int(saved["step"]), int(saved["updates"])
            if self._opening and self.step > self._opening[1]:
                self._change_task(self.settings)
            self._started -= saved["seconds"]
            self.rows, self._totals, self._counts = saved["rows"], saved["totals"], saved["counts"]
            self.best.record = checkpoint.in_memory(saved["best"])
            state.restore(self._tracked, saved["tracked"])
            self.units.load_state_dict(saved["units"])
            self.evaluator.spent = saved["evaluation_steps"]
            state.restore(self._envs, saved["envs"])
            if self._envs and not self._envs.restored_exactly:
                note(
                    f"{self.settings.env} gave other observations for the same seed and actions,"
                    " so the run goes on with new episodes"
                )
                self._interrupt()
            else:
                state.restore(self._episode_state, saved["episodes"])
            state.restore([self.rng, self._randomness], saved["randomness"])
            self._note_the_code(saved["code"], saved["answers"])
        if ranks.rank == 0:
            run_folder.upgrade_config(self.folder)
            run_folder.write_metrics(self.folder, self.rows)
