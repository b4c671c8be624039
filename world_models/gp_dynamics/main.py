"""Learn the dynamics with a Gaussian process, and train a controller through it."""

import torch

from rlcourse import Run, launch, ram
from rlcourse.fast import Adam
from rlcourse.parts.schedules import linear, set_learning_rate

from agent import Agent
from config import PRESETS, Config
from memory import Dataset
from model import Model
from picture import draw_model


def train(config: Config, run: Run) -> None:
    envs = run.make_envs()
    features, actions = envs.observation_space.shape[0], envs.action_space.shape[0]
    graph = config.points * (config.points + config.horizon * config.batch_size)
    ram.require(50 * (features + 2) * graph, "this model", "Lower --points or --batch-size.")
    agent = Agent(envs.observation_space, envs.action_space, config, run.rng)
    data = Dataset(config.steps + config.num_envs, features, actions)
    model = Model(features + actions, features + 2, config.points, config.linear).to(config.device)
    fitter = Adam(model.parameters(), lr=0.1)
    run.track(agent=agent, data=data, model=model, fitter=fitter)

    for step in run.steps():
        warm = step > config.warmup
        action = agent.explore(envs.observation) if warm else envs.random_actions()
        for transition in envs.step(action):
            data.add(transition)
        if not warm:
            continue

        if run.due(config.fit_every) or not fitter.count:
            run.log(model_loss=model.fit(data, fitter, config.fit_steps))
        for _ in range(run.due(config.train_every)):
            if not run.updates:
                agent.controller.scale.copy_(model.input_scale[:, :features])
            set_learning_rate(agent.optimizer, linear(config.lr, 0.0, step / config.steps))
            start = torch.from_numpy(data.states(config.batch_size, run.rng))
            run.log_update(imagined_return=agent.learn(model, start))

    draw_model(model, run.episode(60), run.folder / "model.png")


if __name__ == "__main__":
    launch(train, Config(), PRESETS)
