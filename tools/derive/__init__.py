"""The lessons' fixed-input answers, worked out from the papers' equations.

Everything here is plain Python floats and loops, and imports nothing from a lesson or the kit. Each
function returns one reference/<name>.npy: inputs, right outputs, and those of classic mistakes.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from tools.derive import (
    curiosity,
    dqn,
    heap,
    her,
    models,
    objectives,
    off_policy,
    on_policy,
    options,
    per,
    pixels,
    recurrent_q,
    soft,
    vmpo,
)

CASES: dict[str, list[Callable[[], dict[str, Any]]]] = {
    "DQN/dqn": [dqn.ring, dqn.exploration, dqn.targets, dqn.update, dqn.n_step, dqn.dueling],
    "DQN/r2d1": [recurrent_q.sums, recurrent_q.sequence],
    "DQN/multi_objective": [objectives.conditioned],
    "PER/max_heap": [heap.sift_down, heap.build, heap.sift_up],
    "PER/ranked": [per.ranks, per.weights, per.weighted_update],
    "PER/proportional": [per.tree, per.masses, per.weights, per.weighted_update],
    "PER/atari": [pixels.flicker, pixels.n_step_target, per.weighted_update],
    "HER/bitflip": [her.bit_reward, her.strategies, her.relabelled, her.clipped_target],
    "HER/robotic": [her.scaling, her.ddpg],
    "policy_gradient/vpg": [on_policy.log_probs, on_policy.returns, on_policy.reinforce],
    "policy_gradient/a2c": [on_policy.n_step, on_policy.actor_critic],
    "policy_gradient/ppo": [on_policy.gae, on_policy.clipped, on_policy.statistics],
    "policy_gradient/recurrent_ppo": [on_policy.recurrence],
    "policy_gradient/ddpg": [off_policy.deterministic],
    "policy_gradient/sac": [off_policy.squashing, off_policy.soft],
    "policy_gradient/discrete_sac": [soft.expectations],
    "policy_gradient/vmpo": [vmpo.weighting, vmpo.divergences],
    "policy_gradient/curiosity": [curiosity.surprises, curiosity.streams],
    "policy_gradient/option_critic": [options.arrivals, options.predictability],
    "policy_gradient/skills": [soft.diversity],
    "world_models/gp_dynamics": [models.regression, models.particles],
    "world_models/vae_actor_critic": [pixels.autoencoding],
    "world_models/video_prediction": [pixels.foresight],
    "world_models/dreamer": [models.divergence, models.explaining, models.dreaming],
}


def record(case: dict[str, Any]) -> np.ndarray:
    """One float64 record with a field for each entry."""
    fields = [(name, "<f8", np.shape(value)) for name, value in case.items()]
    return np.array(tuple(case.values()), fields)
