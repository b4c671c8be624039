"""The settings and presets. Each field of `Config` is also a command-line flag."""

from dataclasses import dataclass, replace
from typing import Self

from rlcourse.errors import UserError
from rlcourse.settings import Count, Few, Fraction, Positive, Settings, Workload


@dataclass(frozen=True)
class Config(Settings):
    """General settings, which --env starts from. What suits only one task is in its preset."""

    actions = "either"
    fixed_evaluation_seeds = True
    stochastic = True

    steps: Count = 400_000
    """Environment steps, summed over environments."""
    num_envs: Few = 16
    """Environments stepped side by side."""
    hidden: tuple[Count, ...] = (64, 64)
    """The sizes of the hidden layers."""
    lr: Positive = 3e-3
    """The networks' initial learning rate. It decays linearly to 0 over the run."""
    multiplier_lr: Positive = 0.03
    """The learning rate for the logs of the Lagrange multipliers, eta and alpha."""
    gamma: Fraction = 0.99
    """The discount factor."""
    lam: Fraction = 1.0
    """GAE's lambda. At 1 the advantages are the paper's, from n-step returns."""
    rollout: Count = 32
    """The rollout length: steps of each environment in each update."""
    target_updates: Few = 4
    """Updates between copies to the target policy, which is the one that explores."""
    weights_kl: Positive = 0.1
    """The bound on the action weights' KL divergence from uniform. It sets the temperature."""
    policy_kl: Positive = 0.01
    """The bound on the KL divergence from the target policy. For a Gaussian, on its mean's part."""
    spread_kl: Positive = 1e-4
    """The bound on the part of a Gaussian's KL divergence that its standard deviation causes."""
    trust_region: bool = True
    """Constrain the policy by those two KL bounds."""
    std: Positive = 0.8
    """The initial standard deviation of continuous actions, whose bounds are -1 and 1."""

    def as_baseline(self) -> Self:
        """No trust region: the policy may move as far as the weighted actions pull it."""
        return replace(self, trust_region=False)

    def validate(self) -> None:
        super().validate()
        if self.target_updates < 2:
            raise UserError("--target-updates must be 2 or more, or the KL would always be 0")
        if self.rollout * self.num_envs < 4:
            raise UserError("--rollout times --num-envs must be 4 or more, to weight a top half")

    def workload(self) -> Workload:
        steps = self.rollout * self.num_envs
        return Workload(hidden=self.hidden, batch_size=steps, steps_per_update=steps)


CARTPOLE = Config(gamma=0.98, units="keep", eval_episodes=10, final_episodes=100)
PRESETS = {
    "cartpole": CARTPOLE,  # what a bare `python main.py` runs
    "smoke": replace(CARTPOLE, steps=10_240, evaluations=4, eval_episodes=2, final_episodes=5),
    "pendulum": Config(
        env="Pendulum-v1",
        steps=900_000,
        lr=5e-3,
        gamma=0.97,
        lam=0.8,
        spread_kl=3e-5,
        units="keep",
        evaluations=10,
        eval_episodes=20,
        final_episodes=100,
    ),
    "hasty": replace(
        CARTPOLE,
        steps=200_000,
        num_envs=8,
        lr=0.025,
        rollout=16,
        target_updates=10,
        weights_kl=1.0,
        policy_kl=0.005,
    ),
}
