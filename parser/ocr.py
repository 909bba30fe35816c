"""The lines of text in a picture of a page, through RapidOCR, whose wheel holds its models."""

from __future__ import annotations

import json
import signal
from functools import cache
from itertools import pairwise
from statistics import median
from typing import Any

import numpy as np

from siteseek.parser.formats.margins import Line, Sheet, has_cells
from siteseek.parser.formats.pictures import PICTURE_PIXELS, Picture
from siteseek.parser.html.layout import unwrap_han

CPU_SECONDS = 600  # per page; CPU time, so that the result does not depend on the machine's load
LEAST_SCORE = 0.5  # of a line: stamps and signatures score less
UPRIGHT_SCORE = 0.85  # of a page, on average
COLUMN_SHARE = 0.28  # of the page's width: narrower pieces side by side are a table's cells
COLUMN_LINES = 5


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    return RapidOCR(
        params={
            "Global.log_level": "critical",
            "Global.text_score": 0.0,
            "Global.use_cls": False,  # it rotates single lines, at times the wrong ones; we rotate the page
            "Global.max_side_len": PICTURE_PIXELS,
            "Rec.rec_batch_num": 1,  # a batch is padded to its longest line
            "EngineConfig.onnxruntime.intra_op_num_threads": 1,
        }
    )


def recognise(picture: Picture) -> str:
    """The picture's text, as a `Sheet` in JSON. The process is killed after CPU_SECONDS."""
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    try:
        pixels = np.frombuffer(picture.pixels, np.uint8).reshape(picture.height, picture.width, 3)
        boxes, texts, (height, width) = _upright_reading(pixels)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    pieces = _level_lines(boxes / picture.scale, texts)
    sheet = Sheet(in_reading_order(pieces, width / picture.scale), height / picture.scale)
    return json.dumps(sheet, ensure_ascii=False)


def _upright_reading(pixels: Any) -> tuple[Any, list[str], tuple[int, int]]:
    """The boxes, texts and page size at the rotation that reads best. A scan may be sideways or upside down."""
    readings = []
    for turns in (0, 1, 2, 3):
        turned = np.ascontiguousarray(np.rot90(pixels, turns))
        found = _engine()(turned)
        if not getattr(found, "txts", None):
            break
        scores, lengths = np.array(found.scores), [len(text) for text in found.txts]
        width, height = np.ptp(found.boxes, axis=1).sum(axis=0)
        score = np.average(scores, weights=lengths) * (1 if width > height else 0.8)
        kept = np.flatnonzero(scores >= LEAST_SCORE)
        readings.append((score, found.boxes[kept], [found.txts[at] for at in kept], turned.shape[:2]))
        if score >= UPRIGHT_SCORE:
            break
    return max(readings, key=lambda one: one[0])[1:] if readings else (np.zeros((0, 4, 2)), [], pixels.shape[:2])


def _level_lines(boxes: Any, texts: list[str]) -> list[Line]:
    """The boxes as lines, corrected for the page's skew. A box is four corners, clockwise from the top left."""
    runs = boxes[:, 1] - boxes[:, 0]
    slope = runs[:, 1].sum() / max(runs[:, 0].sum(), 1)
    heights = np.linalg.norm(boxes[:, 3] - boxes[:, 0], axis=1)
    # A box's height varies with ascenders and descenders, so heights near the median count as one font size.
    usual = median(heights) if texts else 0
    lines = []
    for box, text, height in zip(boxes, texts, heights, strict=True):
        x, y = box.mean(axis=0)
        middle, half = y - slope * x, 0.4 * (usual if 0.7 * usual < height < 1.35 * usual else height)
        place = np.array([box[:, 0].min(), box[:, 0].max(), middle - half, middle + half], float)
        left, right, top, bottom = place.round(2).tolist()
        lines.append(Line(text.strip(), left, right, top, bottom))
    return lines


def in_reading_order(pieces: list[Line], width: float) -> list[Line]:
    """The pieces as lines, top down. Between lines that cross the middle, two columns of prose are read in turn."""
    lines: list[Line] = []
    band: list[Line] = []
    for piece in sorted(pieces, key=lambda piece: piece.top):
        if piece.left < width / 2 - piece.size and width / 2 + piece.size < piece.right:
            band, beside = [one for one in band if not _is_beside(one, piece)], band
            lines += _columns(band, width) + [one for one in beside if _is_beside(one, piece)] + [piece]
            band = []
        else:
            band.append(piece)
    return _rows(lines + _columns(band, width))


def _columns(band: list[Line], width: float) -> list[Line]:
    sides = [[one for one in band if (one.left + one.right < width) == is_left] for is_left in (True, False)]
    is_prose = all(sum(one.right - one.left > COLUMN_SHARE * width for one in side) >= COLUMN_LINES for side in sides)
    return sides[0] + sides[1] if is_prose else band


def _is_beside(one: Line, other: Line) -> bool:
    return abs(one.top + one.bottom - other.top - other.bottom) < min(one.size, other.size)


def _rows(pieces: list[Line]) -> list[Line]:
    rows: list[list[Line]] = []
    for piece in pieces:
        if rows and _is_beside(rows[-1][0], piece):
            rows[-1].append(piece)
        else:
            rows.append([piece])
    return [_as_one(sorted(row, key=lambda piece: piece.left)) for row in rows]


def _as_one(row: list[Line]) -> Line:
    text = row[0].text
    for before, piece in pairwise(row):
        text += ("\n" if piece.left - before.right < piece.size / 2 else " ") + piece.text
    is_row = has_cells([(piece.left, piece.right) for piece in row], row[0].size)
    return row[0]._replace(text=unwrap_han(text).replace("\n", " "), right=row[-1].right, has_cells=is_row)
