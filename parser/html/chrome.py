"""A page without its chrome: the menus, footers and sidebars that its markup names as such."""

from __future__ import annotations

from itertools import accumulate

from siteseek.parser.html.density import find_core, outside_noise
from siteseek.parser.html.hints import BESIDE, CHROME, LANDMARK, MAIN
from siteseek.parser.html.layout import Box, Layout

LEAST_PROSE_BYTES = 300  # a page with less may be there for its links
AREA_SHARE = 0.9


def outside_chrome(layout: Layout, headline: int | None) -> list[int]:
    """The numbers of the lines outside the chrome. A headline locates the text, saving a search for the core."""
    sizes = [len(line.text.encode()) * (1 - line.linked) for line in layout.lines]
    numbers: list[int] = []
    if headline is not None:
        around = next(box for box in layout.boxes if box.start <= headline < box.end)
        numbers = _numbers_outside_chrome(layout, around, headline, sizes)
    if 2 * sum([sizes[n] for n in numbers]) <= sum(sizes):  # so much loss suggests a misleading name
        core, _ = find_core(layout, headline, CHROME | BESIDE)
        footers = [box for box in layout.boxes if box.hints & CHROME and box.hints & LANDMARK and box.holds(core)]
        if any(box.tag == "footer" or numbers != [headline] for box in footers):
            core = layout.boxes[-1]  # a page of links, whose only prose is its footer
        numbers = sorted({*numbers, *_numbers_outside_chrome(layout, core, headline, sizes)})
    return numbers or list(range(len(layout.lines)))


def _numbers_outside_chrome(layout: Layout, core: Box, headline: int | None, sizes: list[float]) -> list[int]:
    """The numbers of the lines outside the chrome, given the core. `sizes` has each line's unlinked bytes."""
    page = layout.boxes[-1]
    main = next((box for box in layout.boxes if box.hints & MAIN == MAIN and box.holds(core)), None)
    kept = set(outside_noise(CHROME | BESIDE, main or page, core, layout))
    totals = [0, *accumulate([size if n in kept else 0 for n, size in enumerate(sizes)])]
    # The smallest box with nearly all of that text. Boxed notes lie inside it, and unnamed menus outside.
    start, least = core.start if headline is None else headline, AREA_SHARE * totals[-1]
    around = (box for box in layout.boxes if box.start <= start < box.end)
    area = next((box for box in around if totals[box.end] - totals[box.start] >= least), page)
    if area.holds(page):
        return sorted(kept)
    inside = outside_noise(CHROME, area, core, layout)
    if main or headline is None or totals[-1] < LEAST_PROSE_BYTES:
        return sorted(kept.union(inside))
    return inside
