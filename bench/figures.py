"""What a run measured, in the form that `--json` saves. Ratios are left to the reports."""

import json
import statistics
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal, Self

Status = Literal["right", "wrong", "unsupported", "failed"]


@dataclass
class Figure:
    """One quantity, measured once a pass. Times are in milliseconds."""

    passes: list[float] = field(default_factory=list)
    status: Status = "right"
    note: str = ""

    @property
    def value(self) -> float | None:
        """The median of the passes. A wrong answer has no value, so no ratio can use it."""
        return statistics.median(self.passes) if self.status == "right" and self.passes else None


class Figures(dict[str, dict[str, Figure]]):
    """A section's figures, by subject (often a workload) and then by entrant (often a peer)."""

    def value(self, subject: str, entrant: str) -> float | None:
        return self.get(subject, {}).get(entrant, Figure()).value

    def faults(self) -> Iterator[tuple[str, str, Figure]]:
        for subject, row in self.items():
            for entrant, figure in row.items():
                if figure.status in ("wrong", "failed"):
                    yield subject, entrant, figure


def ratio(numerator: float | None, denominator: float | None) -> float | None:
    return numerator / denominator if numerator and denominator else None


@dataclass
class Run:
    machine: dict[str, str]
    sections: dict[str, Figures]

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(vars(self), default=asdict, indent=1) + "\n")

    @classmethod
    def load(cls, path: Path) -> Self:
        saved = json.loads(path.read_text())
        run = cls(saved["machine"], {})
        for name, rows in saved["sections"].items():
            run.sections[name] = Figures(
                (subject, {entrant: Figure(**fields) for entrant, fields in row.items()})
                for subject, row in rows.items()
            )
        return run
