"""The checks, in the README's order. Run them with `rlcourse check .` or `pytest`."""

import numpy as np
import torch

from rlcourse.checks import check, close, expect, load, pick, require
from rlcourse.checks.fakes import SPACES, give_tables, numbered, table
from rlcourse.checks.updates import expect_gradient, record_update

from agent import Agent
from config import Config
from memory import ReplayBuffer
from n_step import NStepWindow, join
from network import dueling_q

TARGET_INPUTS = ("gamma", "reward", "terminated", "steps", "next_online", "next_target")


def make_agent(**settings):
    return Agent(*SPACES, Config(device="cpu", **settings), np.random.default_rng(0))


@check
def test_ring():
    case = load(__file__, "ring")
    given = pick(case, "capacity", "added")
    memory = ReplayBuffer(3, *SPACES, np.random.default_rng(0))
    slots, sizes = [], []
    for number in case["added"]:
        require(memory.cursor < 3, "the cursor does not wrap round", cursor=memory.cursor, **given)
        slots.append(memory.add(numbered(int(number))))
        sizes.append(len(memory))
    require(None not in slots, "add does not return the slot")
    mistakes = {"the cursor is returned after it has moved on": (case["slots"] + 1) % 3}
    expect("the slot of each transition", slots, case["slots"], given, mistakes)
    mistakes = {
        "the size grows past the capacity": np.arange(1, 8),
        "the size wraps round with the cursor": np.arange(1, 8) % 3,
    }
    expect("the size after each transition", sizes, case["sizes"], given, mistakes)
    expect("what is kept", np.sort(memory.rows["observation"][:, 0]), case["kept"], given)


@check
def test_uniform_sampling():
    memory = ReplayBuffer(8, *SPACES, np.random.default_rng(0))
    for number in range(1, 6):
        memory.add(numbered(number, reward=number))
    batches = [memory.sample(4) for _ in range(1500)]
    expect("the number of rows", len(batches[0].reward), 4, {"batch_size": 4})
    whole = all(close(batch.observation[:, 0], batch.reward) for batch in batches)
    require(whole, "the fields of one row come from different transitions")
    drawn = np.concatenate([batch.reward.numpy() for batch in batches]).astype(int)
    mistakes = {
        "empty slots are drawn": [3 / 8] + [1 / 8] * 5,
        "the newest transition is never drawn": [0] + [1 / 4] * 4 + [0],
    }
    shares = np.bincount(drawn, minlength=6) / len(drawn)
    what = "the share of draws (empty slots, then each transition)"
    expect(what, shares, [0] + [1 / 5] * 5, {"capacity": 8, "size": 5}, mistakes, tolerance=0.03)

    for number in range(6, 11):
        memory.add(numbered(number, reward=number))
    drawn = {int(reward) for _ in range(200) for reward in memory.sample(2).reward}
    right = drawn == set(range(3, 11))
    require(right, "once the ring has wrapped, only part of it is drawn", drawn=sorted(drawn))


@check
def test_epsilon_greedy():
    case = load(__file__, "exploration")
    agent = make_agent()
    agent.online = table(case["values"][None])
    observation = np.ones((20, 1), np.float32)
    actions = np.array([agent.explore(observation, case["epsilon"]) for _ in range(1000)])
    expect("the shape of the actions", actions.shape[1:], [20], {"rows": 20})
    require(actions.dtype.kind in "iu", "the actions are not integers")
    mistakes = {
        "epsilon is the chance of the greedy action, not of a random one": case["reversed"],
        "the random action leaves out the greedy one": case["never_greedy"],
        "the random action is never the last one": case["last_action_missing"],
        "the agent never explores": [0, 1, 0],
    }
    shares = np.bincount(actions.ravel(), minlength=3) / actions.size
    all_greedy = (actions == 1).all(1).mean()  # 0.8^20 with a coin for each row
    require(not 0.5 < all_greedy < 1, "one random draw decides for all the rows")
    given = pick(case, "values", "epsilon")
    expect("each action's share", shares, case["shares"], given, mistakes, tolerance=0.02)


def check_target(double, prefix, own_mistakes):
    case = load(__file__, "targets")
    agent = make_agent(gamma=float(case["gamma"]), double=double)
    target = agent.td_target(give_tables(agent, case))
    mistakes = own_mistakes | {
        "the target bootstraps past the end of the task": "past_the_end",
        "the terminal mask is reversed": "mask_reversed",
        "the next value is not discounted": "no_discount",
        "an n-step transition is discounted by gamma, not gamma^steps": "one_discount",
        "the online network values the next state, not the target network": "online_only",
    }
    mistakes = {name: case[prefix + field] for name, field in mistakes.items()}
    given = pick(case, *TARGET_INPUTS) | {"double": str(double)}
    expect("the target", target, case[prefix + "y"], given, mistakes)
    require(not target.requires_grad, "a gradient flows through the target")


@check
def test_td_target():
    check_target(False, "", {"Double DQN is on when it is switched off": "online_chooses"})


@check
def test_double_target():
    mistakes = {
        "the target network both chooses and values, as in plain DQN": "target_only",
        "the two networks have swapped roles": "swapped",
    }
    check_target(True, "double_", mistakes)


@check
def test_update():
    case = load(__file__, "update")
    agent = make_agent(gamma=float(case["gamma"]), error_clip=float(case["clip"]), double=False)
    batch = give_tables(agent, case)
    update = record_update(agent, lambda: agent.learn(batch))
    mistakes = {
        "a (batch, 1) column met a (batch,) row and was broadcast": case["broadcast"],
        "the loss is the squared error, not Huber's": case["squared"],
        "the loss is half the squared error, not Huber's": case["half_squared"],
        "the error is clipped at 1, not at self.clip": case["clip_of_one"],
        "the loss is summed, not averaged": case["summed"],
        "the best action's value is trained, not that of the action taken": case["best_action"],
    }
    given = pick(case, "online", "action", "y", "clip")
    expect("the loss", update.result, case["loss"], given, mistakes)
    expect_gradient("the gradient", update.gradient(agent.online.weight).T, case["gradient"], given)


@check
def test_sync_target():
    agent = make_agent()
    online, target = np.array([[1.0, 2.0, 3.0]]), np.array([[7.0, 8.0, 9.0]])
    agent.online, agent.target = table(online), table(target)
    agent.sync_target()
    given = {"online": online, "target": target}
    mistakes = {"the copy goes the wrong way": target}
    expect("the online network", agent.online.weight.T, online, given, mistakes)
    expect(
        "the target network", agent.target.weight.T, online, given, {"nothing is copied": target}
    )
    agent.online.weight.detach().add_(1)
    require(close(agent.target.weight.T, online), "the target shares the online network's weights")


@check
def test_n_step_return():
    case = load(__file__, "n_step")
    rewards = case["rewards"][:3]
    steps = [numbered(t, reward, terminated=t == 2) for t, reward in enumerate(rewards)]
    joined = join(steps, case["gamma"])
    mistakes = {
        "the rewards are not discounted": case["undiscounted"],
        "the discounts run backwards": case["backwards"],
        "the first reward is discounted too": case["first_discounted"],
    }
    given = {"rewards": rewards, "gamma": case["gamma"]}
    expect("the reward", joined.reward, case["three_steps"], given, mistakes)
    given = {"steps": "0 -> 1 -> 2 -> 3 by actions 0, 1, 2; the last one terminates"}
    start = [joined.observation[0], joined.action]
    expect("[observation, action]", start, [0, 0], given, {"it starts at the last step": [2, 2]})
    end = [joined.next_observation[0], joined.terminated, joined.steps]
    mistakes = {"it ends at the first step": [1, 0, 3], "`steps` is not set": [3, 1, 1]}
    expect("[next_observation, terminated, steps]", end, [3, 1, 3], given, mistakes)


@check
def test_n_step_window():
    case = load(__file__, "n_step")
    for ending, words in (("terminated", "the end of the task"), ("truncated", "a time limit")):
        window, out = NStepWindow(3, case["gamma"]), []
        for t, reward in enumerate(case["rewards"]):  # episodes of four steps and of one
            out += window.push(numbered(t, reward, terminated=t == 4)._replace(**{ending: t >= 3}))
        out.sort(key=lambda one: one.observation[0])
        rows = [[one.observation[0], one.next_observation[0], one.reward, one.steps] for one in out]
        mistakes = {
            f"the window runs on past {words}": case["one_episode"],
            "the last steps of an episode are dropped": case["rows"][:2],
            "only the oldest step is completed when an episode ends": case["rows"][[0, 1, 4]],
        }
        given = pick(case, "n", "gamma", "rewards") | {ending: "at the fourth step and the fifth"}
        expect("[from, to, reward, steps] of each transition", rows, case["rows"], given, mistakes)
        require(out[3].terminated == (ending == "terminated"), "a time limit is taken for the end")


@check
def test_dueling():
    case = load(__file__, "dueling")
    q = dueling_q(torch.tensor(case["value"]), torch.tensor(case["advantage"]))
    mistakes = {
        "the mean advantage is not subtracted": case["no_mean"],
        "the mean is taken over the whole batch, not over each state's actions": case["batch_mean"],
        "the mean is taken over states, not over actions": case["column_mean"],
    }
    expect("Q", q, case["q"], pick(case, "value", "advantage"), mistakes)
