"""A discount factor that suits the length of a task's episodes."""

LOWEST, HIGHEST = 0.95, 0.995


def discount_for(time_limit: int | None) -> float:
    """Look ahead a fifth of an episode, the rule of TD-MPC2 (Hansen et al. 2024).

    A discount of gamma looks ahead about 1 / (1 - gamma) steps.
    """
    if time_limit is None:
        return HIGHEST
    return round(min(max(1 - 5 / time_limit, LOWEST), HIGHEST), 4)
