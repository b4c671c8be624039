"""The checks, in the README's order. Run them with `rlcourse check .` or `pytest`."""

import numpy as np
from gymnasium.spaces import Box
from torch.nn.functional import mse_loss

from rlcourse.checks import check, close, expect, load, pick, require
from rlcourse.checks.fakes import fill, give_critics, table, tensors
from rlcourse.checks.updates import expect_descent, expect_gradient, record_update

from agent import Agent
from config import Config
from polyak import polyak

CASE = load(__file__, "deterministic")
GIVEN = pick(CASE, "gamma", "reward", "terminated", "target_actor", "target_critics") | {
    "tables": "3 observations, 3 next observations, and for a critic its slope in the action"
}


def agent_and_batch(**settings):
    settings = {"twin": False, "delay": 1, "smoothing": 0.0} | settings
    config = Config(device="cpu", hidden=(), gamma=float(CASE["gamma"]), **settings)
    agent = Agent(Box(0, 1, (6,)), Box(-1, 1, (1,)), config, np.random.default_rng(0))
    fill(agent.actor[1], CASE["actor"])
    fill(agent.target_actor[1], CASE["target_actor"])
    return agent, give_critics(agent, CASE)


def target(**settings):
    agent, batch = agent_and_batch(**settings)
    return agent.td_target(batch, tensors(CASE, "noise")[0][:, None])


@check
def test_exploration():
    observation, chosen = np.eye(6, dtype=np.float32)[[0] * 4000], np.tanh(CASE["actor"][0])
    actions = agent_and_batch(noise=0.2)[0].explore(observation)
    given = {"actor(s)": chosen, "noise": 0.2}
    expect("the shape of the actions", actions.shape, [4000, 1], given)
    mistakes = {"there is no noise, or all rows share one noise sample": 0}
    expect("the actions' std", actions.std(), 0.2, given, mistakes, tolerance=0.01)
    expect("the actions' mean", actions.mean(), chosen, given, tolerance=0.02)
    actions = agent_and_batch(noise=2.0)[0].explore(observation)
    require(np.abs(actions).max() <= 1, "the noisy action is not clipped to [-1, 1]")


@check
def test_polyak():
    online, old = table(np.array([[10.0, 0.0]])), table(np.array([[0.0, 20.0]]))
    polyak(old, online, 0.1)
    given = {"online": [10, 0], "target": [0, 20], "tau": 0.1}
    mistakes = {"tau and 1 - tau are swapped": [9, 2], "the target does not move": [0, 20]}
    expect("the target network", old.weight[:, 0], [1, 18], given, mistakes)
    require(close(online.weight[:, 0], [10, 0]), "the online network has moved")


@check
def test_td_target():
    mistakes = {
        "the target bootstraps past the end of the task": CASE["past_the_end"],
        "the online actor chooses the next action": CASE["online_actor"],
        "the online critic values the next state": CASE["online_critic"],
    }
    expect("the target", target(), CASE["y"], GIVEN, mistakes)
    require(not target().requires_grad, "a gradient flows through the target")


@check
def test_td3_target():
    mistakes = {
        "the higher of the twin critics is taken": CASE["higher"],
        "the twin critics are averaged": CASE["averaged"],
        "the second critic is left out": CASE["y"],
    }
    expect("the twin critics' target", target(twin=True), CASE["twin"], GIVEN, mistakes)
    mistakes = {
        "the next action gets no noise": CASE["twin"],
        "the noisy action is not clipped to [-1, 1]": CASE["out_of_bounds"],
    }
    given, smoothing = GIVEN | pick(CASE, "noise", "smoothing"), float(CASE["smoothing"])
    found = target(twin=True, smoothing=smoothing)
    expect("the smoothed target", found, CASE["smoothed"], given, mistakes)
    agent, batch = agent_and_batch(twin=True, smoothing=4.0)
    found = agent.td_target(batch, -tensors(CASE, "noise")[0][:, None])
    given |= {"noise": -CASE["noise"], "smoothing": 4}
    mistakes = {"the noise is not clipped": CASE["wide_unclipped"]}
    expect("the smoothed target", found, CASE["wide"], given, mistakes)


@check
def test_critic_update():
    agent, batch = agent_and_batch(twin=True)
    update = record_update(agent, lambda: agent.learn_critics(batch), [agent.critic_optimizer])
    given = pick(CASE, "critics", "action") | {"y": CASE["twin"]}
    mistakes = {
        "only the first critic is trained": CASE["first_only"],
        "the two losses are averaged, not summed": CASE["critic_loss"] / 2,
    }
    expect("the loss", update.result, CASE["critic_loss"], given, mistakes)
    first, second = agent.critics
    gradient = update.gradient(first.head.weight)[0]
    expect_gradient("the first critic's gradient", gradient, CASE["critic_gradient"], given)
    loss = mse_loss(second(batch.observation, batch.action), tensors(CASE, "twin")[0])
    expect_descent("the second critic's loss", update, second.parameters(), loss)

    agent, batch = agent_and_batch(twin=False)
    update = record_update(agent, lambda: agent.learn_critics(batch), [agent.critic_optimizer])
    loss = mse_loss(agent.critics[0](batch.observation, batch.action), tensors(CASE, "y")[0])
    expect_descent("a single critic's loss", update, agent.critics.parameters(), loss)


@check
def test_actor_update():
    agent, batch = agent_and_batch(twin=True, tau=0.5)
    update = record_update(agent, lambda: agent.learn_actor(batch), [agent.actor_optimizer])
    given = pick(CASE, "actor", "critics")
    mistakes = {
        "the minus sign is missing, so the actor seeks the worst action": -CASE["actor_loss"],
        "the stored action is valued, not the actor's": CASE["stored_action"],
    }
    expect("the loss", update.result, CASE["actor_loss"], given, mistakes)
    gradient = update.gradient(agent.actor[1].weight).T
    expect_gradient("the actor's gradient", gradient, CASE["actor_gradient"], given)
    unchanged = close(agent.critics[0].head.weight[0], CASE["critics"][0])
    require(unchanged, "the actor's loss trains the critic")
    for name, layer in ("actor", agent.target_actor[1]), ("critics", agent.target_critics[1].head):
        online, old = (np.atleast_2d(CASE[x])[-1] for x in (name, f"target_{name}"))
        mistakes = {f"the target {name} must follow too": old}
        expect(f"target_{name}", layer.weight[0], (online + old) / 2, {"tau": 0.5}, mistakes)

    # In turn, as in training: the actor's backward pass must not leak into the critics' next step.
    agent, batch = agent_and_batch(twin=True)
    record_update(agent, lambda: (agent.learn_critics(batch), agent.learn_actor(batch)))
