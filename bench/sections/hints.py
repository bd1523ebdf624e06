"""What hints are worth: large products built with no hint and no `--cpu`, on one thread."""

from bench.figures import Figures
from bench.measure import Entrant, Plan, compare
from bench.report import ratio_table
from bench.sections.peak import OPERAND_BITS


def measure(plan: Plan) -> Figures:
    entrants = {"no flags": Entrant("mnc-unhinted"), "hinted": Entrant("mnc")}
    return compare(plan, plan.among(["matmul_256", *OPERAND_BITS]), entrants)


def report(figures: Figures) -> list[str]:
    return ["## Without hints", ratio_table(figures, "ms", "no flags", "hinted")]
