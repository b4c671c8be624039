"""Learn the dynamics with a Gaussian process, and train a controller through it."""

import torch

from rlcourse import Run, launch
from rlcourse.fast import Adam
from rlcourse.parts.schedules import linear, set_learning_rate

from agent import Agent
from config import PRESETS, Config
from memory import Dataset
from model import Model, require_ram
from picture import draw_model


def train(config: Config, run: Run) -> None:
    envs = run.make_envs()
    features = envs.observation_space.shape[0]
    actions = envs.action_space.shape[0]
    outputs = features + 2  # the change of state, the reward and terminated
    require_ram(outputs, config.points, queries=config.horizon * config.batch_size)
    agent = Agent(envs.observation_space, envs.action_space, config, run.rng)
    data = Dataset(config.steps + config.num_envs, features, actions)
    model = Model(features + actions, outputs, config.points, config.linear).to(config.device)
    model_optimizer = Adam(model.parameters(), lr=0.1)
    run.track(agent=agent, data=data, model=model, model_optimizer=model_optimizer)

    for step in run.steps():
        warming_up = step <= config.warmup
        action = envs.random_actions() if warming_up else agent.explore(envs.observation)
        for transition in envs.step(action):
            data.add(transition)
        if warming_up:
            continue

        if run.due(config.fit_every) or not model.fitted:
            run.log(model_loss=model.fit(data, model_optimizer, config.fit_steps))
        for _ in range(run.due(config.train_every)):
            if run.updates == 0:  # the controller standardises states as the first model does
                agent.controller.scale.copy_(model.input_scale[:, :features])
            set_learning_rate(agent.optimizer, linear(config.lr, 0.0, step / config.steps))
            start = torch.from_numpy(data.states(config.batch_size, run.rng))
            run.log_update(imagined_return=agent.learn(model, start))

    draw_model(model, run.episode(60), run.folder / "model.png")


if __name__ == "__main__":
    launch(train, Config(), PRESETS)
