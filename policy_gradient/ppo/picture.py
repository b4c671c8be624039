"""The lesson's picture: the KL divergence from the old policy, and the policy's entropy."""

from rlcourse import Run, ranks
from rlcourse.reporting import plots


def draw_steps(run: Run) -> None:
    if ranks.rank > 0:
        return
    rows = [row for row in run.rows if "kl" in row]
    steps = [row["step"] for row in rows]
    with plots.figure(run.folder / "steps.png", 2, (9, 3.4)) as (left, right):
        left.semilogy(steps, [max(row["kl"], 1e-6) for row in rows], marker=".")
        left.set(title="KL divergence from the old policy", ylabel="approximate KL in nats")
        right.plot(steps, [row["entropy"] for row in rows], color="tab:orange", marker=".")
        right.set(title="the policy's entropy", ylabel="entropy in nats")
        for axes in (left, right):
            plots.step_axis(axes)
