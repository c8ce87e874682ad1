"""A plot of the chance that two documents are compared, against their similarity."""

import itertools
from collections.abc import Iterable

from spark_jobs.lib.dedup.bands import candidate_rate

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_LEFT, _TOP, _WIDTH, _HEIGHT = 70, 20, 500, 300
_STEPS = 200


def _x(similarity: float) -> float:
    return round(_LEFT + _WIDTH * similarity, 1)


def _y(rate: float) -> float:
    return round(_TOP + _HEIGHT * (1 - rate), 1)


def s_curve_svg(shapes: Iterable[tuple[int, int]], thresholds: Iterable[float]) -> str:
    """A curve for each pair of bands and rows, and a dashed line at each threshold."""
    parts = ['<rect width="100%" height="100%" fill="white"/>']
    for tick in (step / 10 for step in range(11)):
        parts += [
            f'<path d="M{_x(tick)} {_y(0)}V{_y(1)}M{_x(0)} {_y(tick)}H{_x(1)}" stroke="#e4e4e4"/>',
            f'<text x="{_x(tick)}" y="{_y(0) + 18}">{tick:g}</text>',
            f'<text x="{_x(0) - 8}" y="{_y(tick) + 4}" text-anchor="end">{tick:.0%}</text>',
        ]
    parts += [f'<path d="M{_x(at)} {_y(0)}V{_y(1)}" stroke="#666" stroke-dasharray="4"/>' for at in thresholds]
    for number, (shape, colour) in enumerate(zip(dict.fromkeys(shapes), itertools.cycle(_COLOURS))):
        steps = (step / _STEPS for step in range(_STEPS + 1))
        points = " ".join(f"{_x(similarity)},{_y(candidate_rate(similarity, *shape))}" for similarity in steps)
        parts += [
            f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>',
            f'<text x="{_x(0.13)}" y="{_y(0.93) + 18 * number}" fill="{colour}">{shape[0]} bands of {shape[1]}</text>',
        ]
    parts += [
        f'<text x="{_x(0.5)}" y="{_y(0) + 40}">Jaccard similarity</text>',
        f'<text transform="translate(18 {_y(0.5)}) rotate(-90)">Pairs that share a band</text>',
    ]
    style = 'font-family="sans-serif" font-size="12" text-anchor="middle"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 590 375" {style}>', *parts, "</svg>\n"])
