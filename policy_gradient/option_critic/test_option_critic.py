"""The checks, in the README's order. Run them with `rlcourse check .` or `pytest`."""

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete

from rlcourse.checks import check, expect, load, pick, require
from rlcourse.checks.fakes import fill, tensors
from rlcourse.checks.updates import expect_descent, record_update

from agent import Agent, Samples
from config import Config
from memory import NO_OPTION
from termination_critic import TerminationCritic

CASE, MODEL = load(__file__, "arrivals"), load(__file__, "predictability")
OPTION, STATE = np.zeros(2, int), MODEL["state"].astype(int)


def agent_with(**settings):
    costs = {"epsilon": float(CASE["epsilon"]), "deliberation_cost": float(CASE["cost"])}
    config = Config(device="cpu", hidden=(), options=3, **costs, **settings)
    return Agent(Box(0, 1, (1,)), Discrete(3), config, np.random.default_rng(0))


def known_critic():
    critic = TerminationCritic(options=1, states=3)
    critic.model[0] = MODEL["model"]
    critic.marginal[0] = MODEL["marginal"]
    return critic


@check
def test_explore():
    agent, seen = agent_with(), np.ones((4000, 1), np.float32)
    fill(agent.network.critic[1], [0.0, 1.0, 0.0])
    fill(agent.network.termination[1], [np.log(1 / 3), 9.0, -9.0])
    fill(agent.network.actor[1], 30 * np.eye(3))
    given = {"Q": [0, 1, 0], "beta": [0.25, 1, 0], "epsilon": 0.3, "option o": "takes action o"}

    action, option, began = agent.explore(seen, np.zeros(4000, int))
    mistakes = {
        "beta is the probability of continuing": 0.75,
        "options are chosen at every step": 1,
    }
    expect(
        "the share of option 0 that terminates", began.mean(), 0.25, given, mistakes, tolerance=0.03
    )
    require((option[~began] == 0).all(), "an option that has not terminated is replaced")
    require((action == option).all(), "the action is not from the current intra-option policy")

    _, option, began = agent.explore(seen, np.full(4000, NO_OPTION))
    require(began.all(), "an episode must begin with a new option")
    shares = np.bincount(option, minlength=3) / 4000
    mistakes = {"epsilon is not used": [0, 1, 0]}
    expect("each new option's share", shares, [0.1, 0.8, 0.1], given, mistakes, tolerance=0.03)

    fill(agent.network.actor[1], np.zeros((3, 3)))
    action, _, began = agent.explore(seen, np.ones(4000, int))
    require(began.mean() > 0.99, "an option that terminates and is chosen again has begun too")
    shares = np.bincount(action, minlength=3) / 4000
    mistakes = {"no action is sampled": [1, 0, 0]}
    expect("each action's share", shares, [1 / 3] * 3, {"logits": 0}, mistakes, tolerance=0.03)


@check
def test_arrival():
    option = CASE["option"].astype(int)
    found = agent_with().value_upon_arrival(CASE["next_q"].copy(), option, CASE["beta"])
    given = pick(CASE, "next_q", "option", "beta", "epsilon", "cost")
    mistakes = {
        "the deliberation cost is left out": "free",
        "the agent is paid for terminating an option": "paid",
        "V forgets that some options are chosen at random": "greedy",
    }
    for k, what in enumerate(["U", "the option's advantage"]):
        wrong = {name: CASE[field][k] for name, field in mistakes.items()}
        expect(what, found[k], CASE["right"][k], given, wrong)


@check
def test_termination_loss():
    (_, option_advantage), logit = tensors(CASE, "right", "logit")
    logit.requires_grad_()
    for critic, right in (False, CASE["gradient"]), (True, CASE["critic_gradient"]):
        loss = agent_with(termination_critic=critic).termination_loss(logit, option_advantage)
        given = {"logit": logit, "option_advantage": option_advantage, "termination_critic": critic}
        mistakes = {"options terminate where they are best": -right}
        expect("d loss / d logit", torch.autograd.grad(loss, logit)[0], right, given, mistakes)


@check
def test_update():
    torch.manual_seed(0)
    agent = agent_with(entropy_weight=0.5)
    network = agent.network
    for weight in network.parameters():
        weight.detach().normal_()
    batch = Samples(
        observation=torch.randn(6, 1),
        next_observation=torch.randn(6, 1),
        option=torch.tensor([0, 0, 1, 2, 2, 1]),
        action=torch.tensor([0, 2, 1, 1, 0, 2]),
        advantage=torch.randn(6),
        returns=torch.randn(6),
        option_advantage=torch.randn(6),
    )
    update = record_update(agent, lambda: agent.learn(batch))
    acted = torch.arange(6), batch.option

    policy = torch.distributions.Categorical(logits=network(batch.observation)[acted])
    policy_loss = -(policy.log_prob(batch.action) * batch.advantage).mean()
    entropy_bonus = agent.config.entropy_weight * policy.entropy().mean()
    mistakes = {
        "the entropy is penalised: subtract the entropy bonus": policy_loss + entropy_bonus,
        "the entropy bonus is left out": policy_loss,
        "actions with a positive advantage become less probable": -policy_loss - entropy_bonus,
    }
    loss = policy_loss - entropy_bonus
    expect_descent("the intra-option policies", update, network.actor.parameters(), loss, mistakes)

    loss = (network.critic(batch.observation)[acted] - batch.returns).square().mean()
    expect_descent("the critic", update, network.critic.parameters(), loss)

    def termination_loss_in(observation):
        logit = network.termination(observation)[acted]
        return agent.termination_loss(logit, batch.option_advantage)

    loss = termination_loss_in(batch.next_observation)
    mistakes = {
        "beta is trained in the state that was left": termination_loss_in(batch.observation)
    }
    parameters = network.termination.parameters()
    expect_descent("the termination functions", update, parameters, loss, mistakes)


@check
def test_final_states():
    critic = known_critic()
    final = critic.td_target(OPTION, STATE, MODEL["beta"])
    mistakes = {"the option cannot terminate where it has arrived": MODEL["model"][STATE]}
    expect("P(f)", final, MODEL["final"], pick(MODEL, "model", "state", "beta"), mistakes)
    require(np.allclose(critic.model[0], MODEL["model"]), "the model itself was changed")


@check
def test_predictability():
    mistakes = {
        "terminating here is not compared with continuing": MODEL["alone"],
        "the option is drawn to terminate where it seldom does": -MODEL["advantage"],
    }
    found = known_critic().advantage(OPTION, STATE, MODEL["final"])
    given = pick(MODEL, "marginal", "state", "final")
    expect("the advantage", found, MODEL["advantage"], given, mistakes)
