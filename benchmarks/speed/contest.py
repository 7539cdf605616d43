"""Triode and its peers take turns at one task, and their figures are compared."""

from dataclasses import dataclass
from statistics import median
from typing import Callable, Optional

TRIODE = "Triode"
HEADING = ("| case | Triode | peer | its figure | ratio | target |\n"
           "|---|---|---|---|---|---|")

Figures = dict[str, float]


@dataclass(frozen=True)
class Comparison:
    figure: str
    """Its name, with its unit."""
    peer: str
    at_least: Optional[float] = None
    at_most: Optional[float] = None

    def verdict(self, ratio: float) -> str:
        if self.at_least is not None:
            return f"≥ {self.at_least}: {'met' if ratio >= self.at_least else '**missed**'}"
        if self.at_most is not None:
            return f"≤ {self.at_most}: {'met' if ratio <= self.at_most else '**missed**'}"
        return ""


def rounded(value: float) -> str:
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def median_and_range(values: list[float]) -> str:
    return f"{rounded(median(values))} ({rounded(min(values))}–{rounded(max(values))})"


@dataclass(frozen=True)
class Contest:
    contenders: dict[str, Callable[[], Figures]]
    comparisons: list[Comparison]

    def hold(self, rounds: int) -> str:
        """Returns rows of the table. A ratio is of two figures from one round."""
        names = list(self.contenders)
        results: dict[str, list[Figures]] = {name: [] for name in names}
        for number in range(rounds):
            first = number % len(names)  # so that none always follows the same other
            for name in names[first:] + names[:first]:
                results[name].append(self.contenders[name]())
        return "\n".join(row(comparison, results) for comparison in self.comparisons)


def row(comparison: Comparison, results: dict[str, list[Figures]]) -> str:
    ours, theirs = ([figures[comparison.figure] for figures in results[name]]
                    for name in (TRIODE, comparison.peer))
    ratios = [own / other for own, other in zip(ours, theirs)]
    cells = [comparison.figure, median_and_range(ours), comparison.peer, median_and_range(theirs),
             median_and_range(ratios), comparison.verdict(median(ratios))]
    return f"| {' | '.join(cells)} |"
