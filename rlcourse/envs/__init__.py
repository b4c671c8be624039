"""Environments: making them, adapting their spaces, stepping them and playing episodes."""

from rlcourse.envs.adapter import Env
from rlcourse.envs.goals import PARTS, Goals
from rlcourse.envs.playing import RandomAgent, episode_seeds, play_episode
from rlcourse.envs.registry import render

__all__ = ["PARTS", "Env", "Goals", "RandomAgent", "episode_seeds", "play_episode", "render"]
