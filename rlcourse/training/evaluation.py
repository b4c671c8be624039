"""Scoring an agent on episodes that it did not learn from."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from rlcourse import ranks
from rlcourse.envs.adapter import Env
from rlcourse.envs.playing import Player, episode_seeds, play_episode
from rlcourse.envs.units import Units
from rlcourse.parts.transitions import Transition
from rlcourse.reporting import video
from rlcourse.reporting.diagnosis import ENOUGH_EPISODES
from rlcourse.settings import Settings
from rlcourse.training import floor

# Where the settings name no number of episodes, an allowance of steps decides it.
MOST_EPISODES = {"selection": 20, "final": 2_000}
SECOND_LOOK_STEPS = 5_000
STEPS_PER_RESET = 10  # what starting an episode is charged


def allowance(settings: Settings) -> float:
    """The steps that all of a run's evaluations may take, and that its final score may take again.

    It is a tenth of the run's own. A short run may take 20,000, or its own number if that is less.
    """
    return max(settings.steps / 10, min(settings.steps, 20_000)) / settings.steps_per_action


class Evaluator:
    """A lesson whose score is not a return gives its run a subclass, as `run.evaluator`."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.units = Units()
        self.envs: list[Env] = []
        self.spent = 0.0  # of the allowance, by the evaluations so far
        self.floor_agent: Any = None  # once `floor_scores` has chosen a player
        self.finished = 0  # episodes that were not cut at --episode-limit
        self._steps = 0  # that this rank has played

    def use(self, units: Units) -> None:
        """Show the agent its observations in these, as training does."""
        self.units = units
        for env in self.envs:
            env.units = units

    def scores(self, agent: Any, seeds: list[int]) -> np.ndarray:
        """The score of one whole episode for each seed. The ranks share the episodes out."""
        mine, width = seeds[ranks.rank :: ranks.size], self.settings.evaluation_envs
        groups = (mine[i : i + width] for i in range(0, len(mine), width))
        scores = [score for group in groups for score in self._play_together(agent, group)]
        return np.concatenate(ranks.gather(scores))

    def episodes(self, agent: Any, seeds: list[int]) -> Iterator[list[Transition]]:
        """Every step of one episode for each seed, in the environment's units, for a subclass."""
        for seed in seeds:
            episode = list(play_episode(self.first_env(), agent, seed))
            self._count(self.envs[0])
            yield episode

    def first_env(self) -> Env:
        self.envs = self.envs or [Env(self.settings, units=self.units)]
        return self.envs[0]

    def selection_score(self, agent: Any, step: int) -> float | None:
        """None if the allowance is overdrawn, and the agent's episodes are still long."""
        count = self.settings.eval_episodes
        seeds = episode_seeds(self.settings, "selection", count or MOST_EPISODES["selection"], step)
        if count:
            return float(self.scores(agent, seeds).mean())
        share = allowance(self.settings) / self.settings.evaluations
        credit = allowance(self.settings) * step / self.settings.steps - self.spent
        # The trial has a seed of its own, or only episodes that are short would be scored.
        if (
            credit <= 0
            and step < self.settings.steps
            and not self.trial(agent, seeds.pop(), share)[1]
        ):
            return None
        before = self.steps_played()
        scores = self.scores_within(max(credit, share), agent, seeds, fewest=1)
        self.spent += self.steps_played() - before
        return float(scores.mean())

    def final_seeds(self) -> list[int]:
        count = self.settings.final_episodes or MOST_EPISODES["final"]
        return episode_seeds(self.settings, "final", count)

    def final_scores(self, agent: Any) -> np.ndarray:
        if self.settings.final_episodes:
            return self.scores(agent, self.final_seeds())
        return self.scores_within(allowance(self.settings), agent, self.final_seeds())

    def floor_scores(self) -> np.ndarray:
        """The final scores of the best agent that has learned nothing."""
        agents = floor.trivial_agents(self.first_env().action_space, self.settings.seed)
        if self.settings.final_episodes:
            found = floor.best_of(agents, self.scores, self.final_seeds(), self.settings)
            self.floor_agent, scores = found
            return scores
        steps, seeds = allowance(self.settings) / 2, self.final_seeds()
        at_random = self.scores_within(steps / 2, agents[0], seeds)
        constants, share = agents[1:], steps / 2 / (len(agents) - 1)
        if len(at_random) > len(agents):  # episodes are short enough for each to play a few
            trials = [self.scores_within(share, one, seeds[-100:], 1).mean() for one in constants]
        else:
            trials = [self.trial(one, seeds[-1], share)[0] for one in constants]
        constant = constants[int(np.argmax(trials))]
        held = self.scores_within(steps / 2, constant, seeds)
        self.floor_agent = constant if held.mean() > at_random.mean() else agents[0]
        return held if self.floor_agent is constant else at_random

    def second_look(self, agent: Any) -> np.ndarray:
        """More of the final episodes than a short run's allowance, or a long task's, pays for."""
        seeds = episode_seeds(self.settings, "final", MOST_EPISODES["final"])
        steps = max(allowance(self.settings), SECOND_LOOK_STEPS)
        return self.scores_within(steps, agent, seeds, fewest=ENOUGH_EPISODES)

    def scores_within(
        self, steps: float, agent: Any, seeds: list[int], fewest: int = 2
    ) -> np.ndarray:
        """Of whole episodes, from the first seed on, for as long as they are likely to fit."""
        before = self.steps_played()
        scores = self.scores(agent, seeds[:fewest])
        while True:
            played, used = len(scores), self.steps_played() - before
            more = min(int((steps - used) * played / used), 4 * played, len(seeds) - played)
            if more < 1:
                return scores
            scores = np.concatenate([scores, self.scores(agent, seeds[played : played + more])])

    def trial(self, agent: Any, seed: int, steps: float) -> tuple[float, bool]:
        """The score of an episode's first steps, and whether it ended within them."""
        env = self.first_env()
        for _ in islice(play_episode(env, agent, seed), max(1, int(steps))):
            pass
        return ranks.from_first((env.score, env.over))

    def steps_played(self) -> int:
        return sum(ranks.gather(self._steps))

    def threshold(self) -> float | None:
        """The score at which the task is registered as solved."""
        is_return = type(self) is Evaluator and not self.settings.goals
        spec = self.first_env().bare.unwrapped.spec
        return spec.reward_threshold if is_return and spec else None

    def answers(self, agent: Any, observations: np.ndarray) -> list[Any]:
        """What the agent does with made-up observations. A loaded agent must do the same."""
        if not hasattr(agent, "initial_state"):
            return [agent.act(observations)]
        first, state = agent.act(observations, agent.initial_state(len(observations)))
        return [first, agent.act(observations[::-1].copy(), state)[0]]

    def save_gif(self, agent: Any, path: Path) -> bool:
        return video.save_gif(self.settings, agent, self.units, path)

    def close(self) -> None:
        while self.envs:
            self.envs.pop().close()

    def _play_together(self, agent: Any, seeds: list[int]) -> list[float]:
        while len(self.envs) < len(seeds):
            self.envs.append(Env(self.settings, units=self.units))
        playing = {i: self.envs[i].reset(seed) for i, seed in enumerate(seeds)}
        player = Player(agent, self.envs[0], seeds)
        masked = self.envs[0].action_mask is not None
        while rows := list(playing):
            masks = [self.envs[i].action_mask for i in rows] if masked else None
            actions = player.act(np.array(list(playing.values())), rows, masks)
            for i, action in zip(rows, actions, strict=True):
                playing[i] = self.envs[i].step(action)[0]
                if self.envs[i].over:
                    del playing[i]
        for env in self.envs[: len(seeds)]:
            self._count(env)
        return [env.score for env in self.envs[: len(seeds)]]

    def _count(self, env: Env) -> None:
        self._steps += STEPS_PER_RESET + env.steps
        self.finished += env.steps != env.cut_at
