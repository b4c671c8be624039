"""Small tasks that take their units as constructor arguments."""

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete

STEPS = 8


class Dial(gym.Env):
    """A noisy dial points left or right, and turning that way earns up to `pay`.

    It also shows a one-hot clock that runs to 3, and has a picture for the lessons that need one.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 4}  # noqa: RUF012

    def __init__(self, pay=1.0, scale=1.0, offset=0.0, continuous=False, render_mode=None):
        self.pay, self.scale, self.offset, self.render_mode = pay, scale, offset, render_mode
        self.reading_space = Box(-np.inf, np.inf, (2,), np.float64)
        self.observation_space = Dict(clock=Discrete(3), dial=self.reading_space)
        self.action_space = Box(-1, 1, (1,)) if continuous else Discrete(2)

    def read(self, *numbers):
        return self.offset + self.scale * np.array(numbers, float)

    def observe(self):
        self.side = self.np_random.choice([-1, 1])
        dial = self.read(self.side + self.np_random.normal(0, 0.1), self.np_random.normal())
        return {"clock": self.time % 3, "dial": dial}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.observe(), {}

    def turn(self, action):
        return 2 * action - 1 if isinstance(self.action_space, Discrete) else float(action[0])

    def step(self, action):
        reward = self.pay * (1 + self.side * self.turn(action)) / 2
        self.time += 1
        return self.observe(), reward, False, False, {}

    def render(self):
        picture = np.zeros((24, 24, 3), np.uint8)
        picture[:, 6 + 6 * self.side :][:, :12] = 255
        return picture


class Screen(Dial):
    """The picture is the observation."""

    def __init__(self, **units):
        super().__init__(**units)
        self.observation_space = Box(0, 255, (24, 24, 3), np.uint8)

    def observe(self):
        super().observe()
        return self.render()


class TwoDials(Dial):
    reward_space = Box(-np.inf, np.inf, (2,))

    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, np.array([reward, self.pay - reward / 2]), *rest


class Ruler(Dial):
    """A goal task: step to a mark. Off it, a step costs `pay`."""

    def __init__(self, **units):
        super().__init__(**units)
        place = Box(-np.inf, np.inf, (1,), np.float64)
        self.observation_space = Dict(observation=place, achieved_goal=place, desired_goal=place)

    def observe(self):
        here, mark = self.read(self.here), self.read(self.mark)
        return {"observation": here, "achieved_goal": here, "desired_goal": mark}

    def reset(self, *, seed=None, options=None):
        gym.Env.reset(self, seed=seed)
        self.here, self.mark = self.np_random.choice(7, 2, replace=False).astype(float)
        return self.observe(), {}

    def compute_reward(self, achieved, desired, info):
        return -self.pay * (np.abs(achieved - desired)[..., 0] > 0.4 * self.scale)

    def step(self, action):
        self.here += self.turn(action)
        seen = self.observe()
        reward = float(self.compute_reward(seen["achieved_goal"], seen["desired_goal"], {}))
        return seen, reward, reward == 0, False, {}


class LateRiser(Dial):
    """Nothing is paid, and the dial's second number stands still, for an instance's first steps."""

    def __init__(self, asleep=600, **units):
        super().__init__(**units)
        self.asleep = asleep

    def observe(self):
        observation = super().observe()
        observation["dial"][1] = self.read(3.0 * (self.asleep <= 0))[0]
        return observation

    def step(self, action):
        self.asleep -= 1
        observation, reward, *rest = super().step(action)
        return observation, reward * (self.asleep <= 0), *rest


class Jackpot(LateRiser):
    """A millionth is paid until it wakes."""

    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, reward - 1e-6 * self.pay, *rest


class Raffle(Dial):
    """About one step in 250 pays a million times the usual."""

    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, reward * (1e6 if self.np_random.random() < 0.004 else 1), *rest


class Payday(Dial):
    """A fee at each step, and the earnings only when a long episode ends."""

    def step(self, action):
        observation = super().step(action)[0]
        return observation, 500.0 if self.time == 500 else -0.01, self.time == 500, False, {}


gym.register("Payday-v0", Payday)
for kind in (Dial, Screen, TwoDials, Ruler, LateRiser, Jackpot, Raffle):
    gym.register(f"{kind.__name__}-v0", kind, max_episode_steps=STEPS)
