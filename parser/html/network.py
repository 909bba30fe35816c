"""A small neural network that gives each line of a page its probability of being main text.

A line is first described by its own numbers and words, and by those of the boxes around it. In each round it then sees
the mean description of its neighbours, of each box around it, and of the lines that are marked up like it. That keeps
a one-word reply among posts, which no measure of the line alone could tell from a button.

Gradient-boosted trees were turned down: they cannot share what they learn between lines, and walking them in numpy
takes longer. `logits` uses only what numpy and PyTorch have in common, so training runs this same code.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from siteseek.parser.html.features import Array, Features

WEIGHTS_FILE = Path(__file__).with_name("main_text.npz")
ROUNDS = 2
WINDOWS = ((-1, 0), (1, 2), (-6, 0), (1, 7))  # the ranges of neighbours, relative to the line; each end is exclusive


class Inputs(NamedTuple):
    """The features, arranged for `logits`.

    Every mean is over a run of rows, given by its start and end, so that one running sum serves all.
    """

    lines: Any
    boxes: Any
    line_words: Any  # numbers in the vocabulary, of all the lines in turn
    line_word_runs: Any  # [2, line]
    box_words: Any
    box_word_runs: Any
    around: Any  # [level, line]: boxes
    box_orders: Any  # [2, box]: by their first lines, and by their last
    boxes_passed: Any  # [2, line]: how many have begun at the line, and how many have ended
    contexts: Any  # [2, line, context]: runs of lines
    by_style: Any  # the lines in order of style
    style_runs: Any  # [2, line]
    weights: Any  # [line, 1]: each line's weight in a mean


def inputs_of(features: Features, vocabulary: Mapping[str, int]) -> Inputs:
    count, (starts, ends) = len(features.lines), features.spans.T
    places = np.arange(count)
    windows = np.clip(places[None, :, None] + np.array(WINDOWS).T[:, None, :], 0, count)
    levels = np.vstack([features.around[1:], np.zeros(count, int)])  # the innermost is most often the line itself
    orders = np.array([starts.argsort(), ends.argsort()])
    by_style = features.styles.argsort()
    styles = features.styles[by_style]
    return Inputs(
        features.lines.astype(np.float32),
        features.boxes.astype(np.float32),
        *_numbered(features.line_words, vocabulary),
        *_numbered(features.box_words, vocabulary),
        np.vstack([features.around[:1], levels]),
        orders,
        np.array([starts[orders[0]].searchsorted(places, "right"), ends[orders[1]].searchsorted(places, "right")]),
        np.concatenate([windows, features.spans[levels].T], axis=2),
        by_style,
        np.array([styles.searchsorted(features.styles, side) for side in ("left", "right")]),
        (np.sqrt(features.sizes[:, None]) / 10).astype(np.float32),
    )


def _numbered(groups: list[list[str]], vocabulary: Mapping[str, int]) -> tuple[Array, Array]:
    """The words' numbers in the vocabulary, and each group's start and end. A word that was rare in training is 0."""
    sizes = np.array(list(map(len, groups)))
    numbers = np.array([vocabulary.get(word, 0) for word in chain.from_iterable(groups)], int)
    return numbers, np.array([sizes.cumsum() - sizes, sizes.cumsum()])


def logits(page: Inputs, weights: Mapping[str, Any], xp: Any = np, dropout: Any = lambda rows: rows) -> Any:
    """Each line's logit of being main text. `xp` is numpy or torch."""

    def layer(name: str, *parts: Any) -> Any:
        # Row by row, since for a whole matrix BLAS wakes its threads, which then spin for longer than the page takes.
        rows = xp.concatenate(parts, axis=1)[:, None]
        return ((rows @ weights[name])[:, 0] + weights[f"{name}_bias"]).clip(0)

    def running(rows: Any) -> Any:
        return xp.concatenate([xp.zeros_like(rows[:1]), rows]).cumsum(0)

    def bags(words: Any, runs: Any) -> Any:
        sums = running(weights["words"][words])
        return (sums[runs[1]] - sums[runs[0]]) / xp.sqrt(xp.asarray(runs[1] - runs[0] + 1, dtype=sums.dtype))[:, None]

    def means(rows: Any, its_weights: Any, runs: Any) -> Any:
        sums, totals = running(rows * its_weights), running(its_weights)
        return ((sums[runs[1]] - sums[runs[0]]) / (totals[runs[1]] - totals[runs[0]] + 0.1)).reshape(len(rows), -1)

    boxes = dropout(layer("box", page.boxes, bags(page.box_words, page.box_word_runs)))
    marks = layer("mark", boxes)
    (begun, ended), (by_start, by_end) = page.boxes_passed, page.box_orders
    enclosing = running(marks[by_start])[begun] - running(marks[by_end])[ended]
    own_words = bags(page.line_words, page.line_word_runs)
    lines = layer("line", page.lines, own_words, xp.tanh(enclosing), *(boxes[level] for level in page.around))
    for n in range(ROUNDS):
        told = layer(f"tell{n}", lines := dropout(lines))
        alike = means(told[page.by_style], page.weights[page.by_style], page.style_runs)
        lines = lines + layer(f"hear{n}", lines, means(told, page.weights, page.contexts), alike)
    return (lines * weights["out"][:, 0]).sum(1) + weights["out_bias"]


def main_text_probabilities(features: Features) -> Array:
    """For each line, the probability that it is main text."""
    weights, vocabulary = _model()
    result: Array = (1 + np.tanh(logits(inputs_of(features, vocabulary), weights) / 2)) / 2
    return result


@cache
def _model() -> tuple[dict[str, Array], dict[str, int]]:
    with np.load(WEIGHTS_FILE) as file:
        words = file["vocabulary"].tobytes().decode().split("\n")
        weights = {name: file[name].astype(np.float32) for name in file.files if name != "vocabulary"}
    return weights, {word: number for number, word in enumerate(words, 1)}
