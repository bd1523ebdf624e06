"""Measures mnc and prints the results as Markdown. Exits with 1 if mnc fails or is wrong."""

import argparse
import shutil
import sys
from pathlib import Path

from bench import chart, machine, peers, workload
from bench.commands import Failed
from bench.figures import Run
from bench.measure import Plan, scratch_folder
from bench.sections import SECTIONS


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--mnc", metavar="PATH", help="the compiler to measure")
    source.add_argument(
        "--from", dest="saved", type=Path, metavar="FILE", help="report figures saved by --json"
    )
    choice = parser.add_argument_group("what to measure (each may be repeated; default: all)")
    choice.add_argument("--section", action="append", choices=SECTIONS)
    choice.add_argument("--only", action="append", choices=workload.PATHS, metavar="WORKLOAD")
    choice.add_argument("--peer", action="append", choices=peers.RIVALS, help="run beside mnc")
    parser.add_argument("--passes", type=int, default=3, metavar="N", help="default: 3")
    parser.add_argument("--json", type=Path, metavar="FILE", help="save every pass's figures")
    parser.add_argument("--chart", type=Path, metavar="FILE.svg", help="draw the peers section")
    arguments = parser.parse_args()
    if arguments.passes < 1:
        parser.error("--passes must be at least 1")
    if arguments.mnc and not shutil.which(arguments.mnc):
        parser.error(f"{arguments.mnc} is not an executable")
    if arguments.saved and not arguments.saved.is_file():
        parser.error(f"{arguments.saved} is not a file")
    if arguments.chart and "peers" not in (arguments.section or SECTIONS):
        parser.error("--chart needs the peers section")
    return arguments


def make_plan(arguments: argparse.Namespace) -> Plan:
    wanted = [name for name in peers.RIVALS if name in (arguments.peer or peers.RIVALS)]
    if missing := [name for name in wanted if not peers.PEERS[name].is_installed()]:
        print(f"not installed, so left out: {', '.join(missing)}", file=sys.stderr)
    return Plan(
        mnc=str(Path(shutil.which(arguments.mnc) or arguments.mnc).absolute()),
        workloads=arguments.only or list(workload.PATHS),
        rivals=[name for name in wanted if name not in missing],
        passes=arguments.passes,
    )


def measure(arguments: argparse.Namespace) -> Run:
    plan = make_plan(arguments)
    run = Run(machine.describe(plan), {})
    for name, section in SECTIONS.items():
        if name in (arguments.section or SECTIONS):
            print(f"measuring {name}", file=sys.stderr)
            with scratch_folder():
                run.sections[name] = section.measure(plan)
            # Saving as we go keeps the finished sections of an interrupted run.
            if arguments.json:
                run.save(arguments.json)
    return run


def main() -> int:
    arguments = parse_arguments()
    run = Run.load(arguments.saved) if arguments.saved else measure(arguments)
    blocks = ["\n".join(f"- {key}: {value}" for key, value in run.machine.items())]
    failures = []
    for name, figures in run.sections.items():
        if figures and name in (arguments.section or SECTIONS):
            blocks += SECTIONS[name].report(figures)
            for subject, entrant, figure in figures.faults():
                blocks.append(f"`{entrant}` on `{subject}`: {figure.note or figure.status}.")
                if entrant not in peers.RIVALS:
                    failures.append(f"{name}/{subject}/{entrant}")
    print("\n\n".join(blocks))
    if failures:
        print(f"failed or wrong: {', '.join(failures)}", file=sys.stderr)
        return 1
    if arguments.chart:
        chart.draw(run, arguments.chart)
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Failed as failure:
        sys.exit(f"error: {failure}")
