"""Small environments with the habits of ones that learners write."""

import os
import signal

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Count(gym.Env):
    """Counts up from a random start, in one array that it reuses. The first action earns 1."""

    def __init__(self, end=None, nan_after=None):
        self.observation_space = spaces.Box(0, 120, (2,))
        self.action_space = spaces.Discrete(2)
        self.array = np.zeros(2, np.float32)
        self.end, self.nan_after, self.total = end, nan_after, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.array[:] = 0, self.np_random.integers(100)
        return self.array, {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.array[0] += 1
        self.total += 1
        reward = float(action == 0)
        if self.nan_after and self.total > self.nan_after:
            reward = np.nan
        return self.array, reward, bool(self.array[0] == self.end), False, {}


class Route(gym.Env):
    """Five forks, the present one marked in an array that it reuses. A correct turn earns 1."""

    TURNS = (0, 0, 1, 0, 1)

    def __init__(self, dtype, first_action):
        self.observation_space = spaces.Box(0, 1, (len(self.TURNS) + 1,), dtype)
        self.action_space = spaces.Discrete(2, start=first_action)
        self.array = np.zeros(self.observation_space.shape, dtype)

    def move_to(self, place):
        self.place = place
        self.array[:] = 0
        self.array[place] = 1
        return self.array

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.move_to(0), {}

    def step(self, action):
        assert self.action_space.contains(action)
        reward = float(action == self.action_space.start + self.TURNS[self.place])
        return self.move_to(self.place + 1), reward, False, False, {}


class Spaces(gym.Env):
    """Random observations. The action `answer(observation)` earns 1, and any other 0."""

    def __init__(self, observations, actions=None, answer=lambda observation: 0):
        self.observation_space, self.action_space = observations, actions or spaces.Discrete(2)
        self.answer = answer

    def observe(self):
        observation = self.observation_space.sample()
        self.wanted = int(self.answer(observation))
        return observation

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(seed)
        return self.observe(), {}

    def step(self, action):
        reward = float(action == self.wanted)
        return self.observe(), reward, False, False, {}


class Unseeded(Count):
    def reset(self, *, seed=None, options=None):
        self.array[:] = 0, np.random.default_rng().random()
        return self.array, {}


class Buggy(Count):
    def step(self, action):
        return 1 / 0


def is_in_run(seed):
    """The try-out and the survey of units use small seeds."""
    return seed is None or seed > 10_000


class Signalling(gym.Wrapper):
    """CartPole, which sends its own process $SIGNAL on its $SIGNAL_AT-th step of training."""

    metadata = {"render_modes": []}  # noqa: RUF012

    def __init__(self):
        super().__init__(gym.make("CartPole-v1").unwrapped)
        self.left = int(os.environ.get("SIGNAL_AT", -1))

    def reset(self, *, seed=None, options=None):
        self.counts = is_in_run(seed)
        return super().reset(seed=seed)

    def step(self, action):
        self.left -= self.counts
        if self.left == 0:
            signal.raise_signal(getattr(signal, os.environ["SIGNAL"]))
        return super().step(action)


def register(name, kind, limit=5, **options):
    gym.register(
        f"{name}-v0", kind, max_episode_steps=limit, kwargs=options, disable_env_checker=True
    )


BOX = spaces.Box(0, 1, (2,))
register("Count", Count)
register("Ending", Count, end=3)
register("Endless", Count, limit=None)
register("Bytes", Route, dtype=np.uint8, first_action=-1)
register("Doubles", Route, dtype=np.float64, first_action=7)
register("Nan", Count, nan_after=700)
register("Unseeded", Unseeded, limit=7)
register("Buggy", Buggy)
register("Signalling", Signalling, limit=50)
register(
    "Cells",
    Spaces,
    observations=spaces.Discrete(4, start=-2),
    actions=spaces.Discrete(4),
    answer=lambda cell: cell + 2,
)
register(
    "Nested",
    Spaces,
    observations=spaces.Dict(a=BOX, b=spaces.Tuple([spaces.Discrete(3)])),
    actions=spaces.Discrete(3),
    answer=lambda observation: observation["b"][0],
)
register("Image", Spaces, observations=spaces.Box(0, 255, (8, 8, 3), np.uint8))
register("Words", Spaces, observations=spaces.Text(4))
register("Buttons", Spaces, observations=BOX, actions=spaces.MultiBinary(2))


class Point(gym.Env):
    """A goal task with only compute_reward, for one pair at a time, and lopsided action bounds.

    $SIGNAL_AT, $RAISE_AT and $ENDLESS act on the rank named by $ON_RANK.
    """

    def __init__(self, ends_at_goal=True, bonus=0.0, uses_info=False):
        box = spaces.Box(-3, 3, (2,), np.float64)
        self.observation_space = spaces.Dict(desired_goal=box, observation=box, achieved_goal=box)
        self.action_space = spaces.Box(np.float32([0, -1]), np.float32([5, 3]))
        self.ends_at_goal, self.bonus, self.uses_info, self.total = (
            ends_at_goal,
            bonus,
            uses_info,
            0,
        )
        chosen = os.environ.get("PMI_RANK", "0") == os.environ.get("ON_RANK", "0")
        self.habits = os.environ if chosen else {}

    def compute_reward(self, achieved, desired, info):
        radius = info["radius"] if self.uses_info else 0.2
        return self.bonus - float(np.linalg.norm(achieved - desired) > radius)

    def observe(self):
        return {"desired_goal": self.goal, "observation": self.at, "achieved_goal": self.at}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at, self.goal = self.np_random.uniform(-1, 1, (2, 2))
        self.steps, self.counts = 0, is_in_run(seed)
        return self.observe(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.last_action = action
        self.steps, self.total = self.steps + 1, self.total + self.counts
        if str(self.total) == self.habits.get("SIGNAL_AT"):
            signal.raise_signal(getattr(signal, os.environ["SIGNAL"]))
        if str(self.total) == self.habits.get("RAISE_AT"):
            raise RuntimeError("the simulator broke")
        self.at = (self.at + (action - [2.5, 1]) / 8).clip(-3, 3)
        reward = self.compute_reward(self.at, self.goal, {"radius": 0.2})
        can_end = not self.counts or self.total > int(self.habits.get("ENDLESS", 0))
        terminated = can_end and self.ends_at_goal and reward == self.bonus
        return self.observe(), reward, terminated, can_end and self.steps >= 12, {}


register("Point", Point, limit=None)
register("Hover", Point, limit=None, ends_at_goal=False, bonus=1.0)
register("NeedsInfo", Point, uses_info=True)


class Aim(gym.Env):
    """Each step earns minus the distance from the action to a fixed spot, in units of `size`."""

    def __init__(self, low, high, spot, size=1.0):
        self.observation_space = spaces.Box(0, 1000, (3,), np.float64)
        self.action_space = spaces.Box(np.float64(low), np.float64(high), dtype=np.float64)
        self.spot, self.size = np.array(spot), size

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.np_random.random(3), {}

    def step(self, action):
        assert self.action_space.contains(action)
        distance = float(np.abs(action - self.spot).sum() / self.size)
        return self.np_random.random(3), -distance, False, False, {}


register("Lopsided", Aim, low=[0, -1], high=[5, 3], spot=[4, 0])
register("Huge", Aim, low=[[1000]], high=[[3000]], spot=[[1500]], size=500, limit=1)
register("Unbounded", Aim, low=[-np.inf, 0], high=[np.inf, np.inf], spot=[-1, 1.5])


class Side(gym.Env):
    """A picture with its left or right half lit. Naming that half earns 1."""

    def __init__(self, shape=(8, 8, 3), dtype=np.uint8):
        self.observation_space = spaces.Box(0, 255 if dtype == np.uint8 else 1, shape, dtype)
        self.action_space = spaces.Discrete(2)

    def draw(self):
        self.side, space = int(self.np_random.integers(2)), self.observation_space
        image = np.zeros(space.shape, space.dtype)
        np.array_split(image, 2, 1)[self.side][...] = space.high.max()
        return image

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.draw(), {}

    def step(self, action):
        reward = float(action == self.side)
        return self.draw(), reward, False, False, {}


register("Colour", Side)
register("Grey", Side, shape=(40, 36))
register("ChannelsFirst", Side, shape=(3, 32, 32))
register("Planes", Side, shape=(2, 9, 9), dtype=np.float64)


class Forever(gym.Env):
    """Every step earns 1 and nothing ever terminates, so each state is worth 1 / (1 - gamma)."""

    observation_space, action_space = spaces.Box(0, 1, (1,)), spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.ones(1, np.float32), {}

    def step(self, action):
        return np.ones(1, np.float32), 1.0, False, False, {}


class Dying(Count):
    def step(self, action):
        return os._exit(1) if self.total == 100 else super().step(action)


register("Forever", Forever, limit=2)
register("Dying", Dying)
