"""What panda-gym's environments need before hindsight can be run on them, and run again."""

from typing import Any, cast

import gymnasium as gym
import numpy as np

FAR_AWAY = np.array([0.0, 0.0, 10.0])
UPRIGHT = np.array([0.0, 0.0, 0.0, 1.0])
RED = (0.9, 0.1, 0.1, 0.6)
FEATURES_PER_OBJECT = 12  # position, rotation, velocity and angular velocity
CAMERA = {"render_width": 300, "render_height": 220, "render_distance": 0.85, "render_yaw": 70}


def is_panda(spec: Any) -> bool:
    return str(spec.entry_point).startswith("panda_gym")


class Panda(gym.Wrapper):
    """Makes episodes repeatable, and says when one with another goal would have ended."""

    part_of_environment = True  # it needs the simulator, so a loaded policy leaves it to `make_env`

    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        self.panda = cast(Any, env.unwrapped)
        self.objects = [name for name in self.panda.sim._bodies_idx if name.startswith("object")]
        for name, body in self.panda.sim._bodies_idx.items():
            if name.startswith("target"):  # or, with no transparency, it looks like the object
                self.panda.sim.physics_client.changeVisualShape(body, -1, rgbaColor=RED)

    def compute_terminated(
        self, achieved: np.ndarray, desired: np.ndarray, info: Any
    ) -> np.ndarray:
        """In panda-gym an episode ends as soon as it succeeds."""
        return self.panda.task.is_success(achieved, desired)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        # The simulator remembers its contacts through a reset. Break them all, so that an episode
        # depends on its seed and actions alone.
        self.panda.robot.reset()
        for height, name in enumerate(self.objects, 1):
            self.panda.sim.set_base_pose(name, height * FAR_AWAY, UPRIGHT)
        self.panda.sim.physics_client.performCollisionDetection()
        return self.env.reset(seed=seed, options=options)


class ObjectOffsets(gym.ObservationWrapper):
    """Adds each object's position relative to the gripper, as the paper's observations have it."""

    def __init__(self, env: Panda) -> None:
        super().__init__(env)
        first = len(env.panda.robot.get_obs())  # the objects' features follow the robot's
        self.starts = [first + FEATURES_PER_OBJECT * i for i in range(len(env.objects))]
        parts = dict(env.panda.observation_space)
        width = parts["observation"].shape[0] + 3 * len(env.objects)
        parts["observation"] = gym.spaces.Box(-np.inf, np.inf, (width,))
        self.observation_space = gym.spaces.Dict(parts)

    def observation(self, observation: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        state = observation["observation"]  # it starts with the gripper's position
        offsets = [state[start : start + 3] - state[:3] for start in self.starts]
        return observation | {"observation": np.concatenate([state, *offsets])}
