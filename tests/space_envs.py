"""One easy task in every common kind of space: each step shows a bit, and repeating it earns 1."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces

STEPS = 8


def picture(bit):
    image = np.zeros((40, 40, 3), np.uint8)
    np.split(image, 2, 1)[bit][...] = 255
    return image


BOX, IMAGE = spaces.Box(-1, 1, (2,)), spaces.Box(0, 255, (40, 40, 3), np.uint8)
OBSERVATIONS = {  # each space, and how it shows a bit
    "Box": (BOX, lambda bit: np.float32([2 * bit - 1, 0])),
    "Scalar": (spaces.Box(-1, 1, ()), lambda bit: np.array(2 * bit - 1, np.float32)),
    "Matrix": (spaces.Box(-1, 1, (2, 3), float), lambda bit: np.full((2, 3), 2.0 * bit - 1)),
    "Discrete": (spaces.Discrete(3, start=5), lambda bit: 5 + bit),
    "MultiDiscrete": (spaces.MultiDiscrete([2, 3]), lambda bit: np.array([bit, 2])),
    "MultiBinary": (spaces.MultiBinary(2), lambda bit: np.int8([bit, 1 - bit])),
    "Dict": (
        spaces.Dict(a=BOX, b=spaces.Tuple([spaces.Discrete(2)])),
        lambda bit: {"a": np.float32([0, 0]), "b": (bit,)},
    ),
    "Tuple": (spaces.Tuple([spaces.Discrete(2), BOX]), lambda bit: (bit, np.float32([0, 0]))),
    "Image": (IMAGE, picture),
    "DictWithImage": (spaces.Dict(a=IMAGE), lambda bit: {"a": picture(bit)}),
    "Text": (spaces.Text(1), str),
    "Sequence": (spaces.Sequence(spaces.Discrete(2)), lambda bit: (bit,)),
}
ACTIONS = {  # each space, and the bit that an action says
    "Discrete": (spaces.Discrete(2, start=-1), lambda action: action + 1),
    "Box": (spaces.Box(0, 4, (1,)), lambda action: action[0] / 4),
    "Scalar": (spaces.Box(0, 1, ()), float),
    "Integers": (spaces.Box(0, 1, (1,), int), lambda action: action[0]),
    "MultiDiscrete": (spaces.MultiDiscrete([2, 2]), lambda action: action[0]),
    "MultiBinary": (spaces.MultiBinary(2), lambda action: action[0]),
    "Tuple": (spaces.Tuple([spaces.Discrete(2), BOX]), lambda action: action[0]),
    "Dict": (spaces.Dict(a=spaces.Discrete(2)), lambda action: action["a"]),
}


class Echo(gym.Env):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 4}  # noqa: RUF012

    def __init__(self, observation, action, render_mode=None):
        self.observation_space, self.show = OBSERVATIONS[observation]
        self.action_space, self.hear = ACTIONS[action]
        self.render_mode = render_mode

    def draw(self):
        self.bit = int(self.np_random.integers(2))
        return self.show(self.bit)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.draw(), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        reward = 1 - abs(self.hear(action) - self.bit)
        return self.draw(), float(reward), False, False, {}

    def render(self):
        return picture(self.bit)


class Mirror(Echo):
    """It shows the action's bit. For lessons that ignore rewards, and learn what actions do."""

    def step(self, action):
        assert self.action_space.contains(action), action
        self.bit = int(self.hear(action) > 0.5)
        return self.show(self.bit), 0.0, False, False, {}


class TwoRewards(Echo):
    reward_space = spaces.Box(0, 1, (2,))

    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, np.float32([reward, reward]), *rest


class WithGoal(Echo):
    """The bit is the goal too, and the action's bit is what was achieved."""

    def __init__(self, observation, action, render_mode=None):
        super().__init__(observation, action, render_mode)
        goal = spaces.Box(0, 1, (1,))
        parts = {"observation": self.observation_space, "achieved_goal": goal, "desired_goal": goal}
        self.observation_space = spaces.Dict(parts)

    def compute_reward(self, achieved, desired, info):
        return -(np.abs(achieved - desired)[..., 0] > 0.3).astype(float)

    def observe(self, said):
        goals = {"achieved_goal": np.float32([said]), "desired_goal": np.float32([self.bit])}
        return {"observation": self.show(self.bit), **goals}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.observe(0.5), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        seen = self.observe(self.hear(action))
        reward = self.compute_reward(seen["achieved_goal"], seen["desired_goal"], {})
        return seen, float(reward), False, False, {}


for kind in Echo, Mirror, TwoRewards, WithGoal:
    for observation in OBSERVATIONS:
        for action in ACTIONS:
            gym.register(
                f"{kind.__name__}{observation}To{action}-v0",
                kind,
                max_episode_steps=STEPS,
                kwargs={"observation": observation, "action": action},
                disable_env_checker=True,
            )
