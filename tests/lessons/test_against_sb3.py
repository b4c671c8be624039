"""With the same weights and batch, our formulas give Stable-Baselines3's numbers.

These need the benchmark extra. The losses are read from that library's own `train`.
"""

import gymnasium as gym
import numpy as np
import pytest
import torch
from torch import nn

from rlcourse.envs.adapter import Env
from rlcourse.parts.transitions import Batch
from tests.harness import module, own_settings

sb3 = pytest.importorskip("stable_baselines3")


def make_agent(name, **settings):
    config = own_settings(name, device="cpu", **settings)
    env, rng = Env(config), np.random.default_rng(0)
    return module(name, "agent").Agent(env.observation_space, env.action_space, config, rng)


def copy_layers(ours, theirs):
    mine, others = (
        [layer for part in parts for layer in part.modules() if isinstance(layer, nn.Linear)]
        for parts in (ours, theirs)
    )
    for layer, other in zip(mine, others, strict=True):
        layer.load_state_dict(other.state_dict())


def test_gae_with_both_kinds_of_ending():
    """Its collector folds the value at a time limit into the reward. Ours keeps them apart."""
    steps = []

    class Recorded(gym.Wrapper):
        def step(self, action):
            steps.append(self.env.step(action))
            return steps[-1]

    env = Recorded(gym.make("CartPole-v1", max_episode_steps=18))
    model = sb3.PPO("MlpPolicy", env, n_steps=192, gamma=0.9, gae_lambda=0.8, device="cpu", seed=0)
    model.train = lambda: None
    model.learn(192)
    following, reward, terminated, truncated = (np.array([s[k] for s in steps]) for k in range(4))
    assert terminated.any() and (truncated & ~terminated).any()
    next_value = model.policy.predict_values(torch.tensor(following)).detach().numpy()
    buffer, ends = model.rollout_buffer, (terminated[:, None], truncated[:, None])
    advantages = module("ppo", "gae").advantages
    ours = advantages(reward[:, None], buffer.values, next_value, *ends, 0.9, 0.8)
    np.testing.assert_allclose(ours, buffer.advantages, atol=1e-4)


@pytest.mark.parametrize("env", ["CartPole-v1", "Pendulum-v1"])
def test_the_ppo_loss_and_its_gradient(env):
    options = {"n_steps": 64, "batch_size": 64, "ent_coef": 0.05, "learning_rate": 0.01}
    model = sb3.PPO("MlpPolicy", env, max_grad_norm=1e9, device="cpu", seed=0, **options)
    model.learn(64)  # ten epochs, so that the policy has moved away from the rollout's
    agent, policy = make_agent("ppo", env=env, entropy_weight=0.05), model.policy
    network, bodies = agent.network, policy.mlp_extractor
    copy_layers(
        [network.actor, network.critic],
        [bodies.policy_net, policy.action_net, bodies.value_net, policy.value_net],
    )
    if env == "Pendulum-v1":
        agent.distribution.log_std.detach().copy_(policy.log_std.detach())

    data = next(model.rollout_buffer.get())
    action = data.actions if env == "Pendulum-v1" else data.actions.long().flatten()
    columns = data.observations, action, data.old_log_prob, data.advantages, data.returns
    loss = agent.loss(module("ppo", "memory").Samples(*columns))[0]
    loss.backward()
    model.n_epochs = 1
    model.train()
    logged = model.logger.name_to_value
    assert logged["train/clip_fraction"] > 0
    assert loss.item() == pytest.approx(logged["train/loss"], rel=1e-5)
    first_layers = network.actor[0][0], bodies.policy_net[0]
    torch.testing.assert_close(*(layer.weight.grad for layer in first_layers))


def test_the_squashed_log_probability():
    from stable_baselines3.common.distributions import SquashedDiagGaussianDistribution

    mean, log_std, noise = torch.randn(3, 200, 4, generator=torch.Generator().manual_seed(0)) / 2
    action, log_prob = module("sac", "squash").squashed_sample(mean, log_std, noise)
    theirs = SquashedDiagGaussianDistribution(4).proba_distribution(mean, log_std)
    expected = theirs.log_prob(action, mean + log_std.exp() * noise)
    torch.testing.assert_close(log_prob, expected, atol=2e-3, rtol=0)  # it adds 1e-6 inside a log


def test_sacs_targets_and_losses(monkeypatch):
    options = {"policy_kwargs": {"net_arch": [64, 64]}, "learning_starts": 200, "ent_coef": 0.3}
    model = sb3.SAC("MlpPolicy", "Pendulum-v1", gamma=0.9, device="cpu", seed=0, **options)
    model.learn(230)  # so that the targets differ from the critics
    agent = make_agent("sac", gamma=0.9, alpha=0.3, hidden=(64, 64))
    copy_layers([agent.critics, agent.target_critics], [model.critic, model.critic_target])
    copy_layers([agent.actor[0]], [model.actor.latent_pi])
    heads = model.actor.mu.state_dict(), model.actor.log_std.state_dict()
    agent.actor[1].load_state_dict({k: torch.cat([h[k] for h in heads]) for k in heads[0]})

    data = model.replay_buffer.sample(32)
    data.dones[::4] = 1
    noise, targets, mse_loss = torch.randn(32, 1), [], torch.nn.functional.mse_loss
    monkeypatch.setattr(model.replay_buffer, "sample", lambda *a, **k: data)
    monkeypatch.setattr(torch.distributions.Normal, "rsample", lambda d: d.loc + d.scale * noise)
    monkeypatch.setattr(nn.functional, "mse_loss", lambda q, y: targets.append(y) or mse_loss(q, y))
    model.lr_schedule = lambda _: 0.0
    model.train(1, 32)

    reward, terminated = data.rewards[:, 0], data.dones[:, 0].bool()
    batch = Batch(data.observations, data.actions, reward, data.next_observations, terminated, None)
    torch.testing.assert_close(agent.td_target(batch, noise), targets[0][:, 0], atol=1e-3, rtol=0)
    theirs = model.logger.name_to_value["train/actor_loss"]
    assert agent.actor_loss(batch, noise)[0].item() == pytest.approx(theirs, abs=1e-3)
