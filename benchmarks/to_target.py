"""A whole process, from start-up to the first evaluation that meets the lesson's target.

Our defaults run against Stable-Baselines3 with the tuned settings of RL Baselines3 Zoo. Both sides
are scored by the same code, on the same episodes, as often as the lesson is.
"""

import os
import sys
from collections.abc import Iterator
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, NoReturn

from benchmarks.timing import lesson_module
from rlcourse import lesson

EPISODES = 20
ZOO: dict[str, dict[str, Any]] = {
    "dqn": {
        "steps": 50_000,
        "learning_rate": 2.3e-3,
        "batch_size": 64,
        "buffer_size": 100_000,
        "learning_starts": 1_000,
        "target_update_interval": 10,
        "train_freq": 256,
        "gradient_steps": 128,
        "exploration_fraction": 0.16,
        "exploration_final_eps": 0.04,
        "policy_kwargs": {"net_arch": [256, 256]},
    },
    "ppo": {
        "steps": 100_000,
        "n_steps": 32,
        "batch_size": 256,
        "gae_lambda": 0.8,
        "gamma": 0.98,
        "n_epochs": 20,
        "learning_rate": lambda remaining: 1e-3 * remaining,
        "clip_range": lambda remaining: 0.2 * remaining,
    },
    "sac": {"steps": 20_000, "learning_rate": 1e-3},
}


def reached() -> NoReturn:
    print("reached", flush=True)
    os._exit(0)


def ours(main: Any, config: Any, target: float) -> None:
    from rlcourse.storage import run_folder
    from rlcourse.training import hardware
    from rlcourse.training.run import Run

    class WatchedRun(Run):
        def steps(self) -> Iterator[int]:
            for step in super().steps():
                if self.rows and self.rows[-1]["score"] >= target:
                    reached()
                yield step

    config = hardware.settle(config)
    hardware.prepare(config)
    run = WatchedRun(config, lambda: run_folder.create(None, "benchmark", config))
    with run.mode.applied():
        main.train(config, run)
    if run.rows[-1]["score"] >= target:
        reached()


def zoo(name: str, config: Any, target: float) -> None:
    import stable_baselines3
    from stable_baselines3.common.env_util import make_vec_env

    from rlcourse import Evaluator
    from rlcourse.envs import episode_seeds

    options, envs = dict(ZOO[name]), make_vec_env(config.env, 8 if name == "ppo" else 1)
    steps, algorithm = options.pop("steps"), getattr(stable_baselines3, name.upper())
    model = algorithm("MlpPolicy", envs, device="cpu", seed=config.seed, **options)
    evaluator, every = Evaluator(config), config.steps // config.evaluations

    def act(observation: Any) -> Any:
        action = model.predict(observation, deterministic=True)[0]
        return model.policy.scale_action(action) if name == "sac" else action

    def callback(*scopes: Any) -> bool:
        if model.num_timesteps % every < envs.num_envs:
            seeds = episode_seeds(config, "selection", EPISODES, model.num_timesteps)
            if evaluator.scores(SimpleNamespace(act=act), seeds).mean() >= target:
                reached()
        return True

    model.learn(steps, callback)


if __name__ == "__main__":
    contender, name, seed = sys.argv[1:]
    main, target = lesson_module(name, "main"), lesson.find(name).targets["default"]
    config = replace(
        main.PRESETS[lesson.find(name).preset], seed=int(seed), device="cpu", eval_episodes=EPISODES
    )
    if contender == "ours":
        ours(main, config, target)
    else:
        zoo(name, config, target)
