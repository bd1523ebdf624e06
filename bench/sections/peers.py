"""mnc against every peer, on one pinned thread, in CPU time.

A speed-up is the peer's time over mnc's. The fastest peer is chosen for each workload among those
whose answer is right, leaving out Maned's engine, which has a ratio of its own.
"""

from statistics import geometric_mean

from bench.figures import Figures, ratio
from bench.measure import Entrant, Plan, compare
from bench.report import cell, table, times
from bench.workload import COMPARED


def measure(plan: Plan) -> Figures:
    entrants = {peer: Entrant(peer) for peer in ("mnc", *plan.rivals)}
    return compare(plan, plan.among(COMPARED), entrants)


def fastest_peer(figures: Figures, workload: str) -> str | None:
    others = {
        peer: figure.value
        for peer, figure in figures[workload].items()
        if figure.value and peer not in ("mnc", "maned")
    }
    return min(others, key=others.__getitem__, default=None)


def speedups_over(figures: Figures, peer_by_workload: dict[str, str | None]) -> dict[str, float]:
    return {
        name: speedup
        for name, peer in peer_by_workload.items()
        if peer and (speedup := ratio(figures.value(name, peer), figures.value(name, "mnc")))
    }


def speedups_over_fastest(figures: Figures) -> dict[str, float]:
    return speedups_over(figures, {name: fastest_peer(figures, name) for name in figures})


def summary(rival: str, speedups: dict[str, float]) -> list[str]:
    lowest = min(speedups, key=speedups.__getitem__)
    mean = geometric_mean(speedups.values())
    return [rival, str(len(speedups)), times(mean), f"{times(speedups[lowest])} ({lowest})"]


def report(figures: Figures) -> list[str]:
    peers = list(next(iter(figures.values())))
    columns = {
        "fastest peer": speedups_over_fastest(figures),
        "Maned": speedups_over(figures, dict.fromkeys(figures, "maned")),
    }
    rows = []
    for name, row in figures.items():
        fastest = fastest_peer(figures, name)
        cells = [f"**{cell(row[peer])}**" if peer == fastest else cell(row[peer]) for peer in peers]
        rows.append([name, *cells, *(times(column.get(name)) for column in columns.values())])
    return [
        "## Against peers, on one thread",
        "Bold is the fastest right peer other than Maned. A blank is a workload that the peer "
        "cannot express.",
        table(["ms", *peers, *(f"Speed-up over {rival}" for rival in columns)], rows),
        table(
            ["Speed-up over", "Workloads", "Geometric mean", "Lowest"],
            (summary(rival, speedups) for rival, speedups in columns.items() if speedups),
        ),
    ]
