"""mnc on two threads against one, in wall time for both.

Two virtual cores are often one physical core, so peak.c's own gain from a second thread is taken
too, in passes spread among the workloads.
"""

from bench.figures import Figure, Figures
from bench.measure import CORES, Entrant, Plan, compare
from bench.report import ratio_table, times
from bench.sections.peak import LIMITS, add_pass_of_limits
from bench.workload import COMPARED

ENTRANTS = {"one thread": Entrant("mnc", 1, "wall"), "two threads": Entrant("mnc", 2, "wall")}


def measure(plan: Plan) -> Figures:
    figures = Figures()
    names = plan.among(COMPARED)
    if names and len(CORES) >= 2:
        limits: dict[str, Figure] = {}
        for turn in range(plan.passes):
            start, end = (len(names) * edge // plan.passes for edge in (turn, turn + 1))
            figures.update(compare(plan, names[start:end], ENTRANTS))
            add_pass_of_limits(limits)
        figures[LIMITS] = limits
    return figures


def report(figures: Figures) -> list[str]:
    blocks = ["## Two threads", ratio_table(figures, "Wall ms", *ENTRANTS)]
    if speedup := figures.value(LIMITS, "two_thread_speedup"):
        blocks.append(f"A second thread speeds up the arithmetic of {LIMITS} by {times(speedup)}.")
    return blocks
