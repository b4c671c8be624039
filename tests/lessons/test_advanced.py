"""R2D1, many objectives, discrete SAC, V-MPO, curiosity, options and skills, past their checks."""

from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
import torch
from scipy.optimize import minimize_scalar
from scipy.stats import entropy

from rlcourse.checks.fakes import numbered
from rlcourse.envs.adapter import Env
from rlcourse.storage import checkpoint
from tests.harness import metrics, module, summary

SMOKE = ("--preset", "smoke")
seeded = pytest.mark.parametrize("seed", range(5))


@seeded
def test_sequences_cover_each_episode_and_never_leave_it(seed):
    rng = np.random.default_rng(seed)
    length, n, gamma = int(rng.integers(2, 10)), int(rng.integers(1, 6)), rng.random()
    burn_in, stride = int(rng.integers(length // 2 + 1)), length // 2
    settings = {"sequence_length": length, "n_step": n, "burn_in": burn_in, "gamma": gamma}
    builder = module("r2d1", "sequences").SequenceBuilder(module("r2d1", "main").Config(**settings))
    for size in [1, *rng.integers(1, 40, 20)]:
        rewards, terminated, found = rng.normal(size=size), rng.random() < 0.5, []
        for t, reward in enumerate(rewards):
            ends = (terminated, not terminated) if t == size - 1 else ()
            found += builder.add(numbered(t, reward, *ends), np.array([t]))
        assert [one.observation[0, 0] for one in found] == list(range(0, size, stride))
        for start, one in zip(range(0, size, stride), found, strict=True):
            assert one.first == (start == 0) and one.state == max(0, start - burn_in)
            assert one.first or one.burn_in[:, 0].tolist() == list(range(start - burn_in, start))
            assert one.real.tolist() == [start + k < size for k in range(length)]
            for k, t in enumerate(range(start, min(size, start + length))):
                end = min(t + n, size)
                earned = sum(gamma ** (j - t) * rewards[j] for j in range(t, end))
                discount = 0 if terminated and end == size else gamma ** (end - t)
                assert (one.reward[k], one.discount[k]) == pytest.approx((earned, discount))
                assert (one.observation[one.ahead[k], 0], one.action[k]) == (end, t % 3)


def test_the_last_action_and_reward_follow_the_observation():
    config = module("r2d1", "main").Config(env="custom_envs:Doubles-v0", rescale=False)
    env = Env(config)
    assert not env.reset(0)[-3:].any()
    observation, reward, *_ = env.step(1)
    assert observation[-3:].tolist() == [0, 1, reward]


def test_known_routes_score_what_their_utility_is_worth():
    """Straight down fetches 0.7 in one step. The optimum is MO-Gymnasium's own front."""

    class Diver:
        def act(self, observation):
            return np.ones(len(observation), int)

    config = module("multi_objective", "main").Config()
    evaluator = module("multi_objective", "evaluator").UtilityEvaluator(config)
    weights, returns = evaluator.outcomes(Diver(), list(range(200)))
    assert np.allclose(returns, [0.7, -1]) and np.allclose(weights.sum(1), 1)
    assert weights[:, 0].mean() == pytest.approx(0.5, abs=0.06)
    best = np.mean([max(w @ point for point in evaluator.front) for w in weights])
    score = evaluator.scores(Diver(), list(range(200))).mean()
    assert score == pytest.approx((weights @ [0.7, -1]).mean() / best, abs=1e-5)


@seeded
def test_the_best_temperature_puts_the_weights_at_their_kl_bound(seed):
    weighting, rng = module("vmpo", "weighting"), np.random.default_rng(seed)
    advantage, bound = torch.tensor(rng.normal(size=50)), rng.uniform(0.01, 1)
    eta = minimize_scalar(
        lambda eta: weighting.temperature_loss(advantage, torch.tensor(eta), bound).item(),
        bounds=(0.01, 100),
    ).x
    weights = weighting.action_weights(advantage, torch.tensor(eta))
    assert entropy(weights, np.ones(50)) == pytest.approx(bound, rel=1e-3)


def test_the_sparse_car_moves_as_gymnasiums_does():
    ours, theirs = gym.make(module("curiosity", "hill").HILL), gym.make("MountainCar-v0")
    seen, _ = ours.reset(seed=1)
    theirs.reset(seed=1)
    for _ in range(200):
        action = 2 * int(seen[1] > 0)
        (seen, reward, ended, *_), other = ours.step(action), theirs.step(action)
        assert (seen == other[0]).all() and reward == ended == other[2]
        if ended:
            return
    pytest.fail("pushing along the velocity must reach the flag")


def test_the_rooms_have_104_cells_and_slip_one_time_in_three():
    rooms = module("option_critic", "rooms")
    env, landings = rooms.Rooms(), Counter()
    env.reset(seed=0)
    for _ in range(9000):
        env.cell = 3, 3
        landings[rooms.CELLS[env.step(1)[0].argmax()]] += 1
    assert len(rooms.CELLS) == 104
    assert landings == pytest.approx({(3, 4): 6000, (2, 3): 1000, (4, 3): 1000, (3, 2): 1000}, 0.1)


def test_the_option_transition_model_settles_on_the_exact_answer():
    """An option that walks round a ring of three states."""
    critic = module("option_critic", "termination_critic").TerminationCritic(1, 3)
    beta = np.array([0.2, 0.5, 0.7])
    option, state, following = np.zeros(3, int), np.arange(3), np.array([1, 2, 0])
    for _ in range(1500):
        final = critic.td_target(option, following, beta[following])
        critic.learn(option, state, state == 1, final)
    moves = np.eye(3)[following]
    exact = np.linalg.solve(np.eye(3) - moves * (1 - beta), moves * beta)
    assert np.allclose(critic.model[0], exact, atol=1e-4)
    assert np.allclose(critic.marginal[0], exact[1], atol=1e-4)


@seeded
def test_the_termination_critic_descends_the_entropy_of_the_final_state(seed, monkeypatch):
    """Weighted by how often each state is arrived in, its update is the exact gradient."""
    code, rng = module("option_critic", "termination_critic"), np.random.default_rng(seed)
    monkeypatch.setattr(code, "FLOOR", 0)
    moves, starts = (torch.tensor(rng.dirichlet(np.ones(4), size)) for size in (4, None))
    logit = torch.tensor(rng.normal(size=4), requires_grad=True)
    arrivals = torch.linalg.solve(torch.eye(4) - moves * (1 - logit.sigmoid()), moves)
    model = arrivals * logit.sigmoid()
    (gradient,) = torch.autograd.grad(torch.special.entr(starts @ model).sum(), logit)

    critic, option, state = code.TerminationCritic(1, 4), np.zeros(4, int), np.arange(4)
    arrivals, model, beta = (x.detach().numpy() for x in (arrivals, model, logit.sigmoid()))
    critic.model[0], critic.marginal[0] = model, starts.numpy() @ model
    gain = critic.advantage(option, state, critic.td_target(option, state, beta))
    assert np.allclose(-(starts.numpy() @ arrivals) * beta * gain, gradient, atol=1e-6)


def test_the_goal_moves_half_way_and_no_earlier_agent_is_kept(main, tmp_path, monkeypatch):
    rooms, goals = module("option_critic", "rooms"), []
    registered = gym.spec(rooms.ROOMS).entry_point  # another test may have imported it afresh
    step = registered.step
    monkeypatch.setattr(registered, "step", lambda env, a: goals.append(env.goal) or step(env, a))
    scores = iter([9.0, 9.0, 0.5, 0.1])
    monkeypatch.setattr(
        "rlcourse.training.evaluation.Evaluator.selection_score", lambda *_: next(scores)
    )
    assert main("option_critic", *SMOKE, "--out", "run").code == 0
    goals = goals[goals.index((7, 9)) :]  # after the try-out
    assert set(goals[:2560]) == {(7, 9)} and len(set(goals[2576:])) == 1
    assert goals[-1] == (11, 11)
    with checkpoint.load(tmp_path / "run") as saved:
        assert saved["best"]["score"] == 0.5


@pytest.mark.parametrize("name", ["r2d1", "discrete_sac", "vmpo", "curiosity", "option_critic"])
def test_a_learners_own_environment_is_learned(name, main, tmp_path):
    longer = {
        "r2d1": ("--steps", 4000, "--lr", 0.01, "--n-step", 1),
        "option_critic": ("--steps", 10_240),
    }
    flags = ("--gamma", 0.1, "--eval-episodes", 10, "--final-episodes", 10, *longer.get(name, ()))
    assert main(name, *SMOKE, *flags, "--env", "custom_envs:Nested-v0", "--out", "run").code == 0
    assert summary(tmp_path / "run")["score"] == 5  # guessing earns 5 / 3
    assert float(metrics(tmp_path / "run")[-1]["score"]) == 5


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("r2d1", "--no-stored-state --no-value-rescaling --burn-in 0 --n-step 1 --hidden 8"),
        ("multi_objective", "--env fruit-tree-v0 --rescale"),
        ("discrete_sac", "--env Catch-v0 --steps 200 --batch-size 8"),
        ("vmpo", "--env custom_envs:Lopsided-v0"),
        ("curiosity", "--bonus icm --env CartPole-v1"),
        ("option_critic", "--termination-critic --env FrozenLake-v1"),
        ("skills", "--env Pendulum-v1 --skills 12 --steps 200"),
    ],
)
def test_switches_and_other_tasks_run(name, flags, main, tmp_path):
    result = main(name, *SMOKE, *flags.split(), "--out", "run")
    assert result.code == 0, result.output
    assert np.isfinite([float(x) for x in metrics(tmp_path / "run")[-1].values()]).all()


@pytest.mark.parametrize(
    ("name", "flags", "message"),
    [
        ("dqn", "--env deep-sea-treasure-v0", "Use DQN/multi_objective"),
        ("multi_objective", "--env CartPole-v1", "no `reward_space`"),
        ("multi_objective", "--env mo-mountaincarcontinuous-v0", "needs Discrete actions"),
        ("r2d1", "--env Pendulum-v1", "needs Discrete actions"),
        ("r2d1", "--env custom_envs:Image-v0", "flatten to a vector"),
        ("r2d1", "--burn-in 9", "twice --burn-in"),
        ("discrete_sac", "--env custom_envs:Grey-v0", "square images"),
        ("vmpo", "--rollout 1 --num-envs 1", "4 or more"),
        ("option_critic", "--termination-critic --env CartPole-v1", "one-hot"),
        ("skills", "--env CartPole-v1", "continuous actions"),
        ("skills", "--skills 1", "2 or more"),
    ],
)
def test_what_a_lesson_cannot_take_is_refused_at_once(name, flags, message, main, tmp_path):
    result = main(name, *flags.split())
    assert result.code == 1 and message in result.output
    assert not list(tmp_path.iterdir())
