"""A query's tree to a plan: which pages match, and which terms score."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import tzinfo
from itertools import groupby, pairwise
from math import ceil
from typing import Literal

from siteseek.indexer.text.analysis import SPELLING, is_unspaced
from siteseek.indexer.text.names import MAX_NAME_WORDS
from siteseek.searcher.query.language import Language
from siteseek.searcher.query.nodes import Compound, Condition, Filter, Group, InTitle, Name, Plan, Synonyms, Term, Word
from siteseek.searcher.query.syntax import Branch, Node, Text, parse
from siteseek.searcher.settings import Weights

MAX_QUERY_CHARACTERS = 100_000
MAX_READ_WORDS = 1000  # different ones; the rest of a longer query is not read
MAX_WORDS = 32  # a longer query keeps its rarest
FEW_PAGES = 20  # a query whose words find fewer is widened by its rare characters
RARE_SHARE = 0.05  # of all pages
COMMON_PAGES = 20_000
MAX_COMPOUND_CHARACTERS = 8
COMPOUND_PAGES = 10  # on so many pages, or in a title, a compound is a term of the site's
STRONG_SHARE = 0.75  # of the words: a page with fewer matches weakly
MAX_JOINED_WORDS = 3
ENDING_SHARE = 0.2
SPELLING_SHARE = 0.3  # of the weight of a word in capitals, since SUMIFS is no plural of SUMIF

_is_identifier = re.compile(r"(?=.*(?:^-|_|[A-Za-z](?:\.|::)[A-Za-z]|[A-Za-z][A-Z\d]|\(\)))[!-~]+").fullmatch


def plan_query(query: str, language: Language, weights: Weights, zone: tzinfo, *, every_word: bool) -> Plan:
    nodes = parse(query[:MAX_QUERY_CHARACTERS], zone)
    planner = _Planner(language, weights)
    optional: list[Word] = []
    # Whoever writes AND or OR means each part of the query.
    if every_word or any(isinstance(node, Branch) and node.operator in ("and", "or") for node in nodes):
        condition = planner.all_of(nodes, in_title=False, is_wanted=True)
    else:
        condition, optional = planner.any_word(nodes)
    words = _significant(planner.sequence)
    for word in words:
        planner.add_word(word)
    planner.add_joined(words)
    texts = [node.text for node in nodes if isinstance(node, Text)]
    names, text = _names(texts, language, words), " ".join(texts or [word.text for word in words])
    return Plan(
        words,
        [word.term for word in optional],
        condition,
        planner.boosts,
        planner.sequence,
        planner.compounds,
        names,
        text,
    )


def _names(texts: list[str], language: Language, words: list[Word]) -> list[Name]:
    if not words or len(texts) > MAX_NAME_WORDS:
        return []
    names = []
    if term := language.name(query := " ".join(texts)):
        terms = tuple([word.term for word in words])
        is_word = len(texts) == 1 and query.isascii()
        names.append(
            Name(query, term, terms, "identifier" if _is_identifier(query) else "word" if is_word else "words")
        )
    for text in filter(_is_identifier, texts) if len(texts) > 1 else ():
        terms = tuple([word.term for word in language.words(text) if not word.is_stop])
        if terms and (term := language.name(text)):
            names.append(Name(text, term, terms, "identifier"))
    return names


def fit_plan(plan: Plan, pages_with: Mapping[Term, int], pages: int) -> Plan:
    """What can only be decided once the shards have counted the terms."""
    if len(plan.words) > MAX_WORDS:
        rarest = sorted((word for word in plan.words if pages_with[word.term]), key=lambda w: pages_with[w.term])
        kept = {word.term for word in rarest[:MAX_WORDS] or plan.words[:MAX_WORDS]}
        words = [word for word in plan.words if word.term in kept]
        scoring = kept.union(*(word.pieces for word in words))
        boosts = {term: boost for term, boost in plan.boosts.items() if term in scoring}
        plan = Plan(words, list(kept) if plan.any_of else [], plan.condition, boosts, words, text=plan.text)
    if plan.any_of and any(word.pieces for word in plan.words):
        has_few_matches = sum([pages_with[word.term] for word in plan.words]) < FEW_PAGES
        fallbacks = [
            one
            for word in plan.words
            if word.pieces
            for one in _fallback_pieces(word, pages_with, pages, has_few_matches)
        ]
        plan = plan._replace(any_of=[*plan.any_of, *fallbacks]) if fallbacks else plan
    if plan.any_of and plan.compounds:
        plan = _with_compounds_whole(plan, pages_with)
    return _without_common_pieces(plan, pages_with, pages) if pages > COMMON_PAGES else plan


def with_filters(plan: Plan, filters: Sequence[Filter]) -> Plan:
    return plan._replace(condition=_group("and", [plan.condition, *filters])) if filters else plan


def with_endings(plan: Plan, terms: list[str]) -> Plan:
    """The other ways to finish a half-typed last word match too, for less."""
    if not (plan.any_of and plan.sequence):
        return plan
    words = [w._replace(pieces=(*w.pieces, *terms)) if w == plan.sequence[-1] else w for w in plan.words]
    boosts = dict.fromkeys(terms, ENDING_SHARE) | plan.boosts
    return plan._replace(words=words, any_of=[*plan.any_of, *terms], boosts=boosts)


def narrowed_plans(plan: Plan, pages_with: Mapping[Term, int]) -> Iterator[Plan]:
    """For an order that ignores scores: the plan with most of its words required, then with ever fewer."""
    terms = tuple(word.term for word in plan.words if pages_with[word.term]) if plan.any_of else ()
    for least in range(ceil(STRONG_SHARE * len(terms)), 0, -1):
        yield plan._replace(condition=_group("and", [plan.condition, Group("or", terms, least)]))
    yield plan


def _with_compounds_whole(plan: Plan, pages_with: Mapping[Term, int]) -> Plan:
    """One word of a term is then no match for it."""
    known = [
        one.words for one in plan.compounds if pages_with[one.whole] >= COMPOUND_PAGES or pages_with[InTitle(one.whole)]
    ]
    if not known:
        return plan
    inside = {term for words in known for term in words}
    inside.update(piece for word in plan.words if word.term in inside for piece in word.pieces)
    choices = [*(Group("and", words) for words in known), *(term for term in plan.any_of if term not in inside)]
    return plan._replace(condition=_group("and", [plan.condition, _group("or", choices)]))


def _without_common_pieces(plan: Plan, pages_with: Mapping[Term, int], pages: int) -> Plan:
    """They hardly move a ranking, and their long lists would be most of its cost."""
    most = max(COMMON_PAGES, RARE_SHARE * pages)
    common: set[Term] = {piece for word in plan.words for piece in word.pieces if pages_with[piece] > most}
    if not common:
        return plan
    common.difference_update(plan.any_of, [word.term for word in plan.sequence])
    return plan._replace(boosts={term: boost for term, boost in plan.boosts.items() if term not in common})


def _fallback_pieces(word: Word, pages_with: Mapping[Term, int], pages: int, has_few_matches: bool) -> list[str]:
    """Pieces only add to a score, unless the words find little. Then 裙子 may find 连衣裙, but not 桌子."""
    if word.is_unknown and not pages_with[word.term]:
        return list(word.pieces)
    rarest = [] if pages_with[word.term] else [min(word.pieces, key=pages_with.__getitem__)]
    if not (has_few_matches and word.width > 1):
        return rarest
    return rarest + [piece for piece in word.pieces if len(piece) > 1 or pages_with[piece] < RARE_SHARE * pages]


def _significant(words: list[Word]) -> list[Word]:
    """Each word once, without the stop words unless there is nothing else."""
    return list({word.term: word for word in [word for word in words if not word.is_stop] or words}.values())


def _is_bare(node: Node) -> bool:
    return isinstance(node, Text) and not node.is_quoted


def _group(operator: Literal["and", "or"], members: Sequence[Condition | None]) -> Condition | None:
    present = tuple(dict.fromkeys(member for member in members if member is not None))
    return Group(operator, present) if len(present) > 1 else present[0] if present else None


class _Planner:
    def __init__(self, language: Language, weights: Weights) -> None:
        self._language, self._weights = language, weights
        self._read: set[str] = set()
        self.sequence: list[Word] = []
        self.boosts: dict[Term, float] = {}
        self.compounds: list[Compound] = []

    def any_word(self, nodes: list[Node]) -> tuple[Condition | None, list[Word]]:
        """The query's condition, and the words of which any one will do."""
        if all(map(_is_bare, nodes)):
            return None, _significant(self._bare_words(nodes, is_wanted=True))
        conditions, optional = [], []
        for is_bare, run in groupby(nodes, _is_bare):
            if is_bare:
                optional += self._bare_words(list(run), is_wanted=True)
            else:
                conditions += [self._condition(node, in_title=False, is_wanted=True) for node in run]
        demands_words = len(self.sequence) > len(optional)
        return _group("and", conditions), [] if demands_words else _significant(optional)

    def all_of(self, nodes: list[Node], in_title: bool, is_wanted: bool) -> Condition | None:
        conditions, words = [], []
        read_before = len(self.sequence)
        for is_bare, run in groupby(nodes, _is_bare):
            if is_bare:
                words += self._bare_words(list(run), is_wanted)
            else:
                conditions += [self._condition(node, in_title, is_wanted) for node in run]
        has_others = len(self.sequence) - read_before > len(words)
        for word in _significant(words):
            if not (word.is_stop and has_others):
                conditions.append(InTitle(word.term) if in_title else word.term)
        return _group("and", conditions)

    def _condition(self, node: Node, in_title: bool, is_wanted: bool) -> Condition | None:
        if isinstance(node, Filter):
            return node
        if isinstance(node, Text):
            return (
                self._phrase(node.text, in_title, is_wanted)
                if node.is_quoted
                else self.all_of([node], in_title, is_wanted)
            )
        if node.operator == "not":
            excluded = self.all_of(node.children, in_title, not is_wanted)
            return None if excluded is None else Group("not", (excluded,))
        if node.operator in ("and", "or"):
            return _group(node.operator, [self._condition(child, in_title, is_wanted) for child in node.children])
        return self.all_of(node.children, in_title or node.operator == "title", is_wanted)

    def _phrase(self, text: str, in_title: bool, is_wanted: bool) -> Condition | None:
        if not self._may_read(text) or (word := self._language.phrase(text)) is None:
            return None
        if is_wanted:
            self.sequence.append(word._replace(is_quoted=True))
        return InTitle(word.term) if in_title else word.term

    def _bare_words(self, nodes: list[Node], is_wanted: bool) -> list[Word]:
        words: list[Word] = []
        for node in nodes:
            assert isinstance(node, Text)
            found = [word for word in self._language.words(node.text) if self._may_read(word.text)]
            if is_wanted and len(found) > 1:
                self._add_compounds(found)
            words += found
        words = self._language.with_synonyms(words)
        if is_wanted:
            self.sequence += words
            for word in words:
                if word.is_stop:
                    self._add(word.term, self._weights.stop_words)
        return words

    def _may_read(self, text: str) -> bool:
        if len(self._read) < MAX_READ_WORDS:
            self._read.add(text)
        return text in self._read

    def _add_compounds(self, words: list[Word]) -> None:
        """Words typed with no space between, like `os.path`, count for more where they stand in a row."""
        for is_chinese, run in groupby(words, lambda word: bool(is_unspaced(word.folded))):
            joined = list(run)
            texts = [word.folded for word in joined]
            if is_chinese and (any(word.is_stop for word in joined) or len("".join(texts)) > MAX_COMPOUND_CHARACTERS):
                continue
            if len(texts) > 1 and (phrase := self._language.phrase(("" if is_chinese else " ").join(texts))):
                self._add(phrase.term, self._weights.parts)
                if is_chinese:
                    self._add(InTitle(phrase.term), 0)
                    self.compounds.append(Compound(phrase.term, tuple(word.term for word in joined)))

    def add_word(self, word: Word) -> None:
        is_name = word.folded.isupper() and word.folded.isalpha() and isinstance(word.term, str | Synonyms)
        self._add(word.term, 1.0 - SPELLING_SHARE if is_name else 1.0)
        if is_name:
            self._add(SPELLING + word.folded.casefold(), SPELLING_SHARE)
        for piece in word.pieces:
            self._add(piece, self._weights.characters if word.width > len(piece) == 1 else self._weights.parts)

    def add_joined(self, words: list[Word]) -> None:
        """A name often runs together what people type apart, as `tempfile` does."""
        for first, second in pairwise(words) if len(words) <= MAX_JOINED_WORDS else ():
            if (joined := first.folded + second.folded).isalpha() and joined.isascii():
                self._add(self._language.analyser.whole(joined), self._weights.parts)

    def _add(self, term: Term, boost: float) -> None:
        self.boosts[term] = max(boost, self.boosts.get(term, 0.0))
