"""The lesson's picture: the KL divergence beside its bound, and the Lagrange multipliers."""

from pathlib import Path

from rlcourse.reporting import plots

from config import Config


def draw_constraints(rows: list[dict[str, float]], config: Config, path: Path) -> None:
    rows = [row for row in rows if "kl" in row]
    steps = [row["step"] for row in rows]
    titles = {"kl": "KL divergence", "alpha": "Lagrange multiplier", "eta": "temperature"}
    with plots.figure(path, 3, (10, 3.4)) as panels:
        panels[0].axhline(config.policy_kl, color="black", linestyle=":", label="--policy-kl")
        for axes, (name, title) in zip(panels, titles.items(), strict=True):
            axes.plot(steps, [row[name] for row in rows], marker=".")
            axes.set(title=f"{title} ({name})", ylim=(0, None))
            plots.step_axis(axes)
