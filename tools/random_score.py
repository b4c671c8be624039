"""Print what an agent that acts at random scores, given a lesson's folder and one of its runs.

Where the lesson trains no player, print what its untrained model scores.
"""

import importlib
import sys
from dataclasses import replace
from pathlib import Path

from rlcourse.envs import RandomAgent
from rlcourse.envs.adapter import Env
from rlcourse.storage import run_folder
from rlcourse.training.saved_agents import rehearse


def main(lesson_folder: str, run: str) -> float:
    sys.path.insert(0, lesson_folder)
    script = importlib.import_module("main")
    saved = script.Config.from_saved(run_folder.read_config(Path(run)))
    built = rehearse(script.train, replace(saved, device="cpu"))
    plays = hasattr(built.agent, "act")
    agent = RandomAgent(Env(saved).action_space, seed=0) if plays else built.agent
    return float(built.evaluator.final_scores(agent).mean())


if __name__ == "__main__":
    print(main(*sys.argv[1:]))
