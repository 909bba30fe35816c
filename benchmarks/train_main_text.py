"""Train the network that tells main text from the rest, and write parser/html/main_text.npz.

    pip install torch
    python benchmarks/train_main_text.py DATA_FOLDER

The folder has three sets of pages with `id`, `url`, `html` and `text` on each line. Their held-out parts are not read.

- wcxb.jsonl.xz, the rows whose `part` is "train": the Web Content Extraction Benchmark, by Murrough Foley, CC BY 4.0.
- articles.jsonl.xz: Zyte's article extraction benchmark, MIT licence.
- chinese.jsonl.xz: the articles and threads of OpenDataLab's magic-html, Apache 2.0.
"""

from __future__ import annotations

import argparse
import random
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from extraction import TOKEN, Row, is_held_out, read_rows
from siteseek.crawldb.markup import parse_tree
from siteseek.parser.html import network
from siteseek.parser.html.extract import survey
from siteseek.parser.html.features import Features, features_of
from siteseek.parser.html.heuristics import run_heuristics
from siteseek.parser.html.layout import Layout

REPEATS = {"wcxb": 1, "articles": 3, "chinese": 3}  # the small sets are the only ones with news, and with Chinese
WORD, BOX, MARK, LINE, TOLD = 16, 24, 12, 48, 12  # the widths of the layers
EPOCHS, BATCH, RATE = 10, 8, 3e-3
BARE_SHARE = 0.3
LEAST_PAGES = 8  # that a name must stand on to be learned; a word of text needs three times as many
MOST_LINES = 1500


class Example(NamedTuple):
    features: Features
    truth: np.ndarray  # for each line, the share of it that is main text
    tokens: np.ndarray  # 0 for the headline, which the sets label in different ways


def label(layout: Layout, text: str) -> tuple[np.ndarray, np.ndarray]:
    """Labels are a page's text and not its lines, so lines are matched with it by runs of four tokens."""
    wanted = TOKEN.findall(text.lower())
    runs = {tuple(wanted[n : n + 4]) for n in range(len(wanted))}
    lines = [TOKEN.findall(line.text.lower()) for line in layout.lines]
    tokens = [token for line in lines for token in line]
    covered = np.zeros(len(tokens))
    for n in range(len(tokens)):
        if tuple(tokens[n : n + 4]) in runs:
            covered[n : n + 4] = 1
    sizes = np.array(list(map(len, lines)))
    totals = np.concatenate([[0], covered.cumsum()])
    truth = (totals[sizes.cumsum()] - totals[sizes.cumsum() - sizes]) / np.maximum(sizes, 1)
    spaced = f" {' '.join(wanted)} "
    # Of a line that the page has more often than the label, the copies among other main text count.
    near = np.convolve(truth * np.sqrt(sizes), np.ones(7))[3:-3]
    seen: Counter[str] = Counter()
    for n in np.argsort(-near):
        if sizes[n] >= 4 and truth[n] > 0.9:
            seen[phrase := f" {' '.join(lines[n])} "] += 1
            if seen[phrase] > 1 and seen[phrase] > spaced.count(phrase[:-1]):
                truth[n] = 0
    return truth, sizes


def example(html: str, row: Row) -> tuple[Example, Layout] | None:
    tree = parse_tree(html)
    metadata, layout, _, _, headline = survey(tree, tree.root, row["url"])
    if not 0 < len(layout.lines) <= MOST_LINES:
        return None
    truth, tokens = label(layout, row["text"])
    if truth @ tokens < 0.5 * len(TOKEN.findall(row["text"])) or not truth.any():  # a script draws the text
        return None
    heuristics = run_heuristics(layout, metadata, row["url"], headline)
    if headline is not None:
        tokens[headline] = 0
    return Example(features_of(layout, metadata, row["url"], headline, heuristics), truth, tokens), layout


def bare(row: Row, page: Example, layout: Layout, rng: random.Random) -> str:
    """The page as a plain site would serve it. Without these, the network takes all first and last lines for chrome."""
    totals = np.concatenate([[0], (page.truth * page.tokens).cumsum()])
    box = next(box for box in layout.boxes if totals[box.end] - totals[box.start] >= 0.97 * totals[-1])
    tree = parse_tree(box.node.html)
    if rng.random() < 0.5:
        for node in tree.css("[class], [id]"):
            for name in {"class", "id"} & set(node.attributes):
                del node.attrs[name]
    head = parse_tree(row["html"]).head.html if rng.random() < 0.5 else ""
    return head + tree.body.html


def examples_of(row: Row, rng: random.Random) -> list[Example]:
    """The page, and then its bare form."""
    if not (whole := example(row["html"], row)):
        return []
    plain = example(bare(row, *whole, rng), row)
    return [whole[0], (plain or whole)[0]]


def vocabulary_of(pages: list[Example]) -> list[str]:
    counts = Counter(
        word
        for page in pages
        for word in {word for words in (*page.features.line_words, *page.features.box_words) for word in words}
    )
    return sorted(word for word, count in counts.items() if count >= LEAST_PAGES * (1 if word[0] in "<./" else 3))


def first_weights(page: network.Inputs, words: int) -> dict[str, torch.Tensor]:
    shapes = {
        "box": (page.boxes.shape[1] + WORD, BOX),
        "mark": (BOX, MARK),
        "line": (page.lines.shape[1] + WORD + MARK + len(page.around) * BOX, LINE),
        "out": (LINE, 1),
    }
    for n in range(network.ROUNDS):
        shapes |= {f"tell{n}": (LINE, TOLD), f"hear{n}": (LINE + (page.contexts.shape[2] + 1) * TOLD, LINE)}
    weights = {"words": torch.randn(words + 1, WORD) * 0.05}
    for name, shape in shapes.items():
        weights |= {name: torch.randn(shape) / shape[0] ** 0.5 / 1.5, f"{name}_bias": torch.zeros(shape[1])}
    return {name: value.requires_grad_() for name, value in weights.items()}


def loss_of(
    inputs: network.Inputs, page: Example, weights: dict[str, torch.Tensor], rng: random.Random
) -> torch.Tensor:
    """Each page counts the same. Words are hidden at random, since other sites have other names for things."""
    hidden = 1 if rng.random() < 0.15 else 0.3
    inputs = inputs._replace(
        line_words=inputs.line_words * (torch.rand(len(inputs.line_words)) > 0.3),
        box_words=inputs.box_words * (torch.rand(len(inputs.box_words)) > hidden),
    )
    logits = network.logits(inputs, weights, torch, lambda rows: torch.dropout(rows, 0.15, True))
    truth, tokens = torch.tensor(page.truth, dtype=torch.float32), torch.tensor(page.tokens, dtype=torch.float32)
    errors = torch.nn.functional.binary_cross_entropy_with_logits(logits, truth, reduction="none")
    found = logits.sigmoid() * tokens
    f1 = 2 * found @ truth / (found.sum() + truth @ tokens + 1)
    return errors @ tokens**0.75 / ((tokens**0.75).sum() + 1) + 1 - f1


def train(pairs: list[tuple[int, list[Example]]], rng: random.Random) -> dict[str, np.ndarray]:
    """Each pair is a page's repeats in an epoch, and its two forms."""
    words = vocabulary_of([forms[0] for _, forms in pairs])
    numbers = {word: number for number, word in enumerate(words, 1)}
    pages = []
    for repeats, forms in pairs:
        inputs = [network.Inputs(*map(torch.tensor, network.inputs_of(form.features, numbers))) for form in forms]
        pages += [list(zip(inputs, forms, strict=True))] * repeats
    weights = first_weights(pages[0][0][0], len(words))
    means = {name: value.detach().clone() for name, value in weights.items()}  # over the last steps, which are noisy
    optimizer = torch.optim.AdamW(weights.values(), RATE, weight_decay=0.05)
    batches = range(0, len(pages), BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, RATE, EPOCHS * len(batches))
    for _ in range(EPOCHS):
        rng.shuffle(pages)
        for start in batches:
            batch = [forms[rng.random() < BARE_SHARE] for forms in pages[start : start + BATCH]]
            optimizer.zero_grad()
            (sum(loss_of(*page, weights, rng) for page in batch) / BATCH).backward()
            torch.nn.utils.clip_grad_norm_(weights.values(), 1)
            optimizer.step()
            schedule.step()
            for name, value in weights.items():
                means[name].lerp_(value.detach(), 0.02)
    arrays = {name: value.numpy().astype(np.float16) for name, value in means.items()}
    return arrays | {"vocabulary": np.frombuffer("\n".join(words).encode(), np.uint8)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    folder, rng = parser.parse_args().data, random.Random(1)
    torch.manual_seed(1)
    torch.set_num_threads(1)
    pairs = [
        (repeats, forms)
        for name, repeats in REPEATS.items()
        for row in read_rows(folder, name)
        if not is_held_out(row) and (forms := examples_of(row, rng))
    ]
    np.savez_compressed(network.WEIGHTS_FILE, **train(pairs, rng))
    print(f"Trained on {len(pairs)} pages.")


if __name__ == "__main__":
    main()
