"""A sample's grade under a standard, and the limit that decided it."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pomona.grading.standard import (
    Factor,
    FullDefects,
    GradeLimits,
    KindPercent,
    LengthPercent,
    SizeClasses,
    Standard,
    kinds_needed_for,
)
from pomona.grading.tally import Sums, Tally
from pomona.kernels.sampling import quantile

_WHOLE_LENGTHS = (0.9, 1.25)  # of the mean whole length; chosen by hand. Longer objects are kernels that touch.
_MODE_STEPS = 20
_WEIGHING = 0.99  # of the standard's weight is enough, since a sample is weighed out bean by bean


@dataclass(frozen=True)
class TradeGrade:
    grade: str | None
    """None where none can be given."""
    decided_by: str
    """The limits that kept the sample from the next better grade, or why it has no grade."""
    factors: dict[str, float | None]
    """Rounded to tenths, as they are compared with the limits. None where one cannot be measured."""
    notes: tuple[str, ...]


def trade_grade(standard: Standard, tally: Tally, taught: Sequence[str], weight_g: float | None = None) -> TradeGrade:
    """`taught` are the kinds that the grader can name."""
    known = set(map(standard.kind_of, taught))
    lacking = [kind for kind in standard.needed_kinds if kind not in known]
    kinds: defaultdict[str | None, Sums] = defaultdict(Sums)
    for kind, sums in tally.kinds.items():
        kinds[standard.kind_of(kind)].add(sums)
    uncounted = tally.count - sum(sums.count for kind, sums in kinds.items() if kind) if standard.needed_kinds else 0
    portions = _portions(standard, tally, weight_g)
    factors: dict[str, float | None] = {}
    for name, factor in standard.factors.items():
        measurable = tally.count and known.issuperset(kinds_needed_for(factor))
        value = _value(factor, standard, tally, kinds, portions) if measurable else None
        factors[name] = None if value is None else _to_tenths(value)
    refusal = _untaught(lacking, taught) or _refusal(standard, tally, weight_g, uncounted)
    refusal = refusal or _unmeasured(standard, factors)
    grade, decided_by = (None, refusal) if refusal else _best_grade(standard, factors)
    return TradeGrade(grade, decided_by, factors, tuple(_notes(standard, tally, weight_g, 0 if lacking else uncounted)))


def _to_tenths(value: float) -> float:
    """Halves go up, as in the trade, where `round` takes them to the even digit."""
    return math.floor(10 * value + 0.5 + 1e-9) / 10


def _best_grade(standard: Standard, factors: dict[str, float | None]) -> tuple[str, str]:
    """Its name, and what decided it."""
    measured = {name: value for name, value in factors.items() if value is not None}
    decided_by = f"within every limit of {standard.grades[0].name}"
    for limits in standard.grades:
        if not (missed := _missed(limits, measured)):
            return limits.name, decided_by
        decided_by = "; ".join(missed)
    return standard.otherwise, decided_by


def _notes(standard: Standard, tally: Tally, weight_g: float | None, uncounted: int) -> Iterator[str]:
    if tally.straying and standard.needed_kinds:
        yield f"{tally.straying} of its photos are unlike the teaching samples in light or scale; look at them"
    if uncounted:
        yield f"{uncounted} of {tally.count} objects are unknown or of kinds that do not count; look at them"
    if standard.sample.weight_g and standard.sample.usual_count and weight_g is None:
        yield f"not weighed, so {standard.sample.usual_count} objects stand for {standard.sample.weight_g:g} g"
    if standard.cannot_judge:
        yield f"a photo cannot judge {', '.join(standard.cannot_judge)}"


def _untaught(lacking: list[str], taught: Sequence[str]) -> str:
    if not lacking:
        return ""
    if taught:
        return f"the grader was not taught {', '.join(lacking)}"
    return f"this run names no kinds; use `pomona grade` with a grader that was taught {', '.join(lacking)}"


def _refusal(standard: Standard, tally: Tally, weight_g: float | None, uncounted: int) -> str:
    size = standard.sample
    if tally.failed:
        return f"{tally.failed} of the sample's photos failed or are missing"
    if size.weight_g and weight_g is not None and weight_g < _WEIGHING * size.weight_g:
        return f"the sample weighs {weight_g:g} g, and a grade takes {size.weight_g:g} g"
    if size.weight_g and weight_g is None and not size.usual_count:
        return "the sample has no weight_g"
    least = max(size.least_count, (size.usual_count or 0) if weight_g is None else 0)
    if tally.count < least:
        return f"the sample holds {tally.count} objects, and a grade takes {least}"
    if 100 * uncounted > size.most_uncounted_percent * tally.count:
        return f"{uncounted / tally.count:.0%} of the objects are unknown or of kinds that the standard does not list"
    return ""


def _unmeasured(standard: Standard, factors: dict[str, float | None]) -> str:
    names = [name for limits in standard.grades for name in limits.most | limits.least if factors[name] is None]
    return f"{names[0]} could not be measured" if names else ""


def _missed(limits: GradeLimits, factors: dict[str, float]) -> list[str]:
    over = [(name, "over", limit) for name, limit in limits.most.items() if factors[name] > limit]
    under = [(name, "under", limit) for name, limit in limits.least.items() if factors[name] < limit]
    return [f"{name} {factors[name]:g} is {way} the {limit:g} of {limits.name}" for name, way, limit in over + under]


def _portions(standard: Standard, tally: Tally, weight_g: float | None) -> float:
    """How many of the standard's samples this one amounts to. A smaller one is never scaled up."""
    size = standard.sample
    if size.weight_g and weight_g:
        return max(1, weight_g / size.weight_g)
    return max(1, tally.count / size.usual_count) if size.usual_count else 1


def _value(
    factor: Factor, standard: Standard, tally: Tally, kinds: defaultdict[str | None, Sums], portions: float
) -> float | None:
    if isinstance(factor, FullDefects):
        return sum(kinds[kind].count // each for kind, each in factor.kinds.items()) / portions
    if isinstance(factor, KindPercent):
        thickness = {kind: facts.thickness for kind, facts in standard.kinds.items()}
        masses = {kind: sums.area * thickness.get(kind or "", 1) for kind, sums in kinds.items()}
        total = sum(mass for kind, mass in masses.items() if kind not in factor.without)
        return 100 * sum(masses.get(kind, 0) for kind in factor.kinds) / total if total else None
    if not tally.by_length:
        return None
    whole = _whole_kernels(tally)
    length = whole.length / whole.count
    if isinstance(factor, LengthPercent):
        part = _between(tally, factor.least * length, (factor.under or math.inf) * length)
        return 100 * part.area / _between(tally, 0, math.inf).area
    if factor.measure == "whole length mm":
        return length if tally.in_mm else None
    return whole.length / whole.width


def _between(tally: Tally, least: float, under: float) -> Sums:
    total = Sums()
    for _, sums in sorted(tally.by_length.items()):
        if least <= sums.length / sums.count < under:
            total.add(sums)
    return total


def _whole_kernels(tally: Tally) -> Sums:
    """The mode of the long kernels, found by mean shift from the length that a quarter of all length lies above."""
    lengths = tally.sizes("length")
    whole = Sums(count=1, length=quantile(lengths, 0.75, lengths))
    for _ in range(_MODE_STEPS):
        whole = _between(tally, *np.multiply(_WHOLE_LENGTHS, whole.length / whole.count))
    return whole


def size_class_shares(classes: SizeClasses, tally: Tally) -> dict[str, float | None]:
    """By count, of the objects that the photo shows whole. They need a scale."""
    sizes = tally.sizes(classes.size)
    if not (tally.in_mm and len(sizes)):
        return dict.fromkeys(classes.from_mm)
    shares: dict[str, float | None] = {}
    for name, start in classes.from_mm.items():
        end = min((other for other in classes.from_mm.values() if other > start), default=math.inf)
        shares[name] = float(np.mean((sizes >= start) & (sizes < end)))
    return shares
