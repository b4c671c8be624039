"""The world models on other environments, and their parts against independent answers."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from PIL import Image

from rlcourse.envs.adapter import Env
from rlcourse.fast.optimizer import Adam
from rlcourse.parts.schedules import set_learning_rate
from rlcourse.parts.transitions import Transition
from rlcourse.training.saved_agents import rehearse
from tests.harness import metrics, module, summary

SMOKE = ("--preset", "smoke")
FROM_FRAMES = ["vae_actor_critic", "video_prediction", "dreamer"]


@pytest.mark.parametrize(
    "flags",
    [
        ("--env", "CartPole-v1", "--colour"),
        ("--env", "ALE/Breakout-v5", "--action-repeat", 1, "--size", 32, "--steps", 260),
        ("--env", "custom_envs:Colour-v0", "--action-repeat", 3),
        ("--env", "custom_envs:Lopsided-v0", "--no-pixels", "--num-envs", 1),
        ("--env", "custom_envs:Nested-v0", "--no-pixels", "--capacity", 9),
    ],
)
def test_dreamer_takes_other_environments(flags, main, tmp_path):
    few = ("--evaluations", 1, "--eval-episodes", 1, "--final-episodes", 1, "--episode-limit", 50)
    result = main("dreamer", *SMOKE, *few, *flags, "--out", "run")
    assert result.code == 0 and summary(tmp_path / "run")["updates"] > 0, result.output
    if "--no-pixels" not in flags:
        with Image.open(tmp_path / "run/dream.gif") as gif:
            assert gif.n_frames > 1


@pytest.mark.parametrize("name", FROM_FRAMES[:2])
def test_continuous_actions_and_rendered_frames_work(name, main, tmp_path):
    assert main(name, *SMOKE, "--env", "Pendulum-v1", "--out", "run").code == 0
    assert summary(tmp_path / "run")["updates"] > 0


@pytest.mark.parametrize("name", FROM_FRAMES)
def test_bad_frames_are_refused(name, main, tmp_path):
    for flags, message in [
        (("--env", "custom_envs:Count-v0"), "rgb_array"),
        (("--size", 30), "of 4"),
    ]:
        result = main(name, *SMOKE, *flags)
        assert result.code == 1 and message in result.output
    assert not list(tmp_path.iterdir())


def test_episodes_too_short_to_predict_are_explained(main):
    result = main("video_prediction", *SMOKE, "--env", "custom_envs:Colour-v0")
    assert result.code == 1 and "--history plus --horizon" in result.output


def test_dreamer_sees_the_angle_alone_and_counts_every_repeat(main, tmp_path):
    env = Env(module("dreamer", "main").Config())
    env.reset(0)
    frames = []
    for angle, speed in (1.0, 0.0), (1.0, 5.0), (2.0, 0.0):
        env.gym.unwrapped.state = np.array([angle, speed])
        frames.append(env.gym.observation(None)[..., 0])
    assert (frames[0] == frames[1]).all() and (frames[0] != frames[2]).any()

    def direction(weights):
        rows, columns = np.indices(weights.shape) - (len(weights) - 1) / 2
        return np.arctan2((weights * columns).sum(), (weights * rows).sum())

    env.gym.unwrapped.last_u = None
    theirs = env.gym.unwrapped.render()[..., 1] < 200
    assert direction(frames[2]) == pytest.approx(direction(theirs), abs=0.05)

    main("dreamer", *SMOKE, "--steps", 800, "--out", "run")
    assert metrics(tmp_path / "run")[-1]["episodes"] == "4"  # of 200 steps each


@pytest.mark.parametrize("seed", range(8))
def test_sequences_never_cross_the_cursor_and_mark_every_new_episode(seed):
    rng = np.random.default_rng(seed)
    envs, length = rng.integers(1, 5, 2).tolist()
    capacity, space = envs * int(rng.integers(length, 12)), gym.spaces.Box(0, 1e6, (2,))
    memory = module("dreamer", "memory").SequenceReplayBuffer(capacity, envs, space, 1, rng)
    now = [np.array([env, 0.0]) for env in range(envs)]
    for turn in range(80):
        for env in range(envs):
            step = Transition(now[env], 0, 1.0, now[env] + [0, 1], *(rng.random(2) < 0.2))
            memory.add(env, step, np.ones(1))
            now[env] = now[env] + [0, 101 if step.terminated or step.truncated else 1]
        if turn >= length:
            batch = memory.sample(5, length)
            expected = torch.stack([0 * batch.reward, 1 + 99.0 * batch.first], 2)[1:]
            assert (batch.observation.diff(dim=0) == expected).all()
            assert (batch.reward == ~batch.first).all()


def test_nothing_passes_between_episodes_and_the_actor_never_trains_the_model():
    script = module("dreamer", "main")
    agent = rehearse(script.train, script.Config(device="cpu", batch_size=2)).agent
    first = torch.tensor([False, False, True, False])[:, None].expand(4, 2)
    frames, action = torch.randint(255, (4, 2, 1, 24, 24), dtype=torch.uint8), torch.rand(4, 2, 1)
    frames[2:, 1], action[2:, 1] = frames[2:, 0], action[2:, 0]
    embedding = agent.model.embed(frames.flatten(0, 1)).unflatten(0, (4, 2))
    states, _ = agent.model.rssm.observe_sequence(action, embedding, first, torch.zeros(4, 2, 8))
    torch.testing.assert_close(states[2:, 0], states[2:, 1])
    assert not torch.allclose(states[1, 0], states[1, 1])

    set_learning_rate(agent.model_optimizer, 0.0)
    before = {name: weight.clone() for name, weight in agent.model.state_dict().items()}
    agent.learn(
        module("dreamer", "memory").Sequences(frames, action, action[..., 0], ~first, first)
    )
    torch.testing.assert_close(agent.model.state_dict(), before, rtol=0, atol=0)


def test_symexp_undoes_symlog_and_has_a_slope_at_0():
    network, x = module("dreamer", "network"), torch.tensor([-500.0, -1, 0, 0.01, 30])
    torch.testing.assert_close(network.symexp(network.symlog(x)), x)
    zero = torch.zeros((), requires_grad=True)
    assert torch.autograd.grad(network.symexp(zero), zero)[0] == 1


def test_the_actors_log_probabilities_are_torchs_up_to_a_constant():
    network, state = module("dreamer", "network"), torch.linspace(-1, 1, 18).view(6, 3)
    torch.manual_seed(0)
    continuous, one_hot = network.ContinuousActor(3, (4,), 2), network.OneHotActor(3, (4,), 3)
    for actor in continuous, one_hot:
        torch.nn.init.normal_(actor.layers[-1].weight)

    action, log_prob = continuous.sample(state)
    gaussian = torch.distributions.Normal(*continuous(state))
    theirs = (gaussian.log_prob(action.atanh()) - (1 - action.square()).log()).sum(1)
    assert (log_prob - theirs).std() < 1e-3
    action, log_prob = one_hot.sample(state)
    theirs = torch.distributions.OneHotCategorical(logits=one_hot.layers(state)).log_prob(action)
    torch.testing.assert_close(log_prob, theirs)


@pytest.mark.parametrize("linear", [False, True])
def test_our_posterior_is_gpytorchs(linear):
    gpytorch = pytest.importorskip("gpytorch")
    rng, data = np.random.default_rng(0), module("gp_dynamics", "memory").Dataset(40, 1, 1)
    for state, action in rng.normal(size=(40, 2, 1)):
        data.add(
            Transition(state, action, float(action[0] ** 2), np.sin(state) + action, False, False)
        )
    model = module("gp_dynamics", "model").Model(2, 3, 25, linear)
    model.fit(data, Adam(model.parameters(), lr=0.1), 10)

    class Exact(gpytorch.models.ExactGP):
        def forward(self, x):
            return gpytorch.distributions.MultivariateNormal(
                x.new_zeros(3, x.shape[-2]), model.kernel(x)
            )

    (in_mean, in_std), (out_mean, out_std) = model.input_scale, model.output_scale
    rows = torch.cdist(model.points, (torch.tensor(data.inputs) - in_mean) / in_std).argmin(1)
    targets = ((torch.tensor(data.outputs) - out_mean) / out_std)[rows].T
    probes = 2 * torch.randn(9, 2, generator=torch.Generator().manual_seed(0))
    mean, std = model(probes)
    theirs = Exact(model.points, targets, model.likelihood).eval()((probes - in_mean) / in_std)
    torch.testing.assert_close(mean, out_mean + out_std * theirs.mean.T, atol=5e-3, rtol=1e-3)
    torch.testing.assert_close(std, out_std * theirs.stddev.T, atol=5e-3, rtol=1e-2)


def test_a_feature_that_has_not_moved_is_not_blown_up():
    scale = torch.zeros(2, 2)
    module("gp_dynamics", "model").standardise(np.float32([[0, 5], [4, 5]]), scale, 1.0)
    assert scale.tolist() == [[2, 5], [2, 1]]


def test_frames_may_have_their_channels_first_and_catch_can_be_watched(main, monkeypatch):
    config = module("dreamer", "main").Config(env="custom_envs:ChannelsFirst-v0", colour=True)
    frame = Env(config).reset(0)
    assert frame.shape == (3, 24, 24) and frame[:, 0].mean() in (0, 255) and frame.std() > 100
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setitem(module("vae_actor_critic", "catch").Catch.metadata, "render_fps", 1000)
    monkeypatch.setattr(
        gym.spec("Catch-v0"), "entry_point", module("vae_actor_critic", "catch").Catch
    )
    main("vae_actor_critic", *SMOKE, "--out", "run")
    assert "in 11 steps" in main("vae_actor_critic", "--play", "run", "--watch").output


def test_the_gp_takes_lopsided_actions_and_refuses_discrete_ones(main, tmp_path):
    flags = ("--env", "custom_envs:Lopsided-v0", "--points", 40, "--fit-steps", 20, "--horizon", 1)
    assert main("gp_dynamics", *SMOKE, *flags, "--train-every", 1, "--out", "run").code == 0
    assert summary(tmp_path / "run")["score"] > -5  # the centre earns -12.5
    assert "continuous actions" in main("gp_dynamics", "--env", "CartPole-v1").output


@pytest.mark.parametrize("seed", range(5))
def test_training_starts_kept_episode_by_episode_equal_those_of_the_whole_buffer(seed):
    rng = np.random.default_rng(seed)
    memory = module("video_prediction", "memory").ReplayBuffer(400, (1,), 2)
    step = Transition(np.zeros(1), 0, 0.0, np.zeros(1), False, False)
    for _ in range(30):
        memory.add([step] * rng.integers(1, 9))
        if rng.random() < 0.6:
            np.testing.assert_array_equal(memory.training_starts(4, 3), memory.split(4, 3)[0])
