"""The lesson's picture: the KL beside its limit, and the multipliers that hold the limits."""

from pathlib import Path

from rlcourse.reporting import plots

from config import Config


def draw_constraints(rows: list[dict[str, float]], config: Config, path: Path) -> None:
    rows = [row for row in rows if "kl" in row]
    titles = {"kl": "KL from the target policy", "alpha": "its multiplier", "eta": "temperature"}
    with plots.figure(path, 3, (10, 3.4)) as panels:
        panels[0].axhline(config.policy_kl, color="black", linestyle=":", label="--policy-kl")
        for axes, (name, title) in zip(panels, titles.items(), strict=True):
            axes.plot([row["step"] for row in rows], [row[name] for row in rows], marker=".")
            axes.set(title=f"{title} ({name})", ylim=(0, None))
            plots.step_axis(axes)
