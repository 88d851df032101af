"""The e-graph, and what its callbacks receive."""

import html
import shutil
import subprocess
import warnings
import weakref
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, Generic, Literal, NamedTuple, TypeAlias, TypeVar, cast, overload

from . import _native
from ._calls import search, whole
from ._egraph_rules import Rule, parse_rules
from ._errors import Error
from ._terms import Term, as_term, flatten, from_flat

Data = TypeVar("Data")
Cost: TypeAlias = Callable[[str, list[float]], float]
ClassOrTerm: TypeAlias = int | Term | str

_MOST_DRAWN = 400


class Node(NamedTuple):
    op: str
    children: tuple[int, ...]


@dataclass(frozen=True)
class Step:
    rule: str
    forward: bool
    term: Term
    """The whole term afterwards."""


@dataclass(frozen=True)
class Run:
    stop: str
    """`saturated`, `goal`, `iteration-limit`, `node-limit` or `time-limit`."""
    sizes: list[tuple[int, int]]
    """The nodes and the classes after each iteration."""
    applications: dict[str, int]
    """By rule, the matches that changed the e-graph."""


@dataclass(frozen=True)
class Match(Generic[Data]):
    graph: "EGraph[Data]"
    root: int
    bindings: Mapping[str, int]

    def __getitem__(self, variable: str) -> int:
        return self.bindings[variable]

    def data(self, variable: str, /) -> Data:
        return self.graph.data(self[variable])


class Analysis(ABC, Generic[Data]):
    """A fact about each class. Data are compared with `==`, are never changed in place, and change finitely often."""

    @abstractmethod
    def make(self, op: str, children: Sequence[Data], /) -> Data:
        """The data of a node, from those of its children."""

    @abstractmethod
    def join(self, a: Data, b: Data, /) -> Data:
        """What both know together."""

    def modify(self, graph: "EGraph[Data]", id: int, /) -> None:
        """May add and merge. It is called for each class that is new or whose data has changed."""
        return

    def prunes(self, node: Node, data: Data, /) -> bool:
        """Whether a node of a class with this data is to be subsumed."""
        return False


class EGraph(Generic[Data]):
    """A set of terms in classes of equal ones. A class goes by a number; a term may stand for it wherever one is asked.

    What is read is up to date, except in callbacks, which see the classes' nodes as of the start of the iteration.
    There a new class shows none, and one that has just been merged may show those of one part alone.
    """

    @overload
    def __init__(
        self: "EGraph[None]", /, *, fold: Literal["integer", "rational"] | None = None, explanations: bool = False
    ) -> None: ...
    @overload
    def __init__(
        self,
        analysis: Analysis[Data],
        /,
        *,
        fold: Literal["integer", "rational"] | None = None,
        explanations: bool = False,
    ) -> None: ...
    def __init__(
        self, analysis: Analysis[Data] | None = None, /, *, fold: str | None = None, explanations: bool = False
    ) -> None:
        if fold not in (None, "integer", "rational"):
            raise Error(f"fold: {fold!r} is neither 'integer' nor 'rational'")
        self._engine = _native.Engine(
            None if analysis is None else _hooks(analysis, weakref.ref(self)), fold or "", explanations
        )

    def add(self, term: Term | str, bindings: Mapping[str, int] | None = None, /) -> int:
        """Returns the term's class. `bindings` give those of its variables."""
        return self._engine.add(flatten(as_term(term)), dict(bindings or {}))

    def lookup(self, term: Term | str, bindings: Mapping[str, int] | None = None, /) -> int | None:
        """As `add`, but adds nothing."""
        return self._engine.lookup(flatten(as_term(term)), dict(bindings or {}))

    def merge(self, a: ClassOrTerm, b: ClassOrTerm, /, *, reason: str = "given") -> bool:
        """Adds the terms, and says whether they were in two classes."""
        return self._engine.merge(self._added(a), self._added(b), reason)

    def subsume(self, node: Node, /) -> None:
        """The node stays in its class, but is neither matched nor extracted."""
        self._engine.prune(node.op, node.children, False)

    def remove(self, node: Node, /) -> None:
        """Forgets the node. It may be added again."""
        self._engine.prune(node.op, node.children, True)

    def find(self, of: ClassOrTerm, /) -> int:
        """The lowest number of a class."""
        found = self._found(of)
        if found is None:
            raise Error(f"the e-graph does not hold {of}")
        return found

    def equal(self, a: ClassOrTerm, b: ClassOrTerm, /) -> bool:
        found = self._found(a)
        return found is not None and found == self._found(b)

    def classes(self) -> list[int]:
        return self._engine.classes()

    def nodes(self, of: ClassOrTerm, /) -> list[Node]:
        return [Node(op, tuple(children)) for op, children in self._engine.nodes(self.find(of))]

    def data(self, of: ClassOrTerm, /) -> Data:
        return cast(Data, self._engine.data(self.find(of)))

    def search(self, pattern: Term | str, /, *, root: ClassOrTerm | None = None) -> list[Match[Data]]:
        found = self._engine.search(flatten(as_term(pattern)), None if root is None else self.find(root))
        return [Match(self, *match) for match in found]

    def run(
        self,
        rules: Iterable[Rule] | str,
        /,
        *,
        iterations: int = 30,
        node_limit: int = 1_000_000,
        time_limit: float | None = None,
        scheduler: Literal["backoff", "egg", "simple"] = "backoff",
        until: Callable[[], object] | None = None,
        threads: int | None = None,
    ) -> Run:
        """Applies rules, or those of a text, until nothing changes, `until` agrees or a limit is reached."""
        if scheduler not in ("backoff", "egg", "simple"):
            raise Error(f"scheduler: {scheduler!r} is none of 'backoff', 'egg' and 'simple'")
        listed = parse_rules(rules) if isinstance(rules, str) else list(rules)
        files: dict[str, int] = {}
        sources = [self._source(rule, files) for rule in listed]
        limits = whole("iterations", iterations), whole("node_limit", node_limit)
        is_done = None if until is None else lambda: bool(until())
        self._engine.check_can_run()
        stop, sizes, counts = search(
            lambda s: self._engine.run(list(files), sources, *limits, scheduler, is_done, s), threads, time_limit
        )
        if self._engine.has_overflowed():
            warnings.warn("numbers of over 4,096 bits were not folded", stacklevel=2)
        applications: Counter[str] = Counter()
        for rule, count in zip(listed, counts, strict=True):
            applications[rule.name] += count
        return Run(stop, sizes, dict(applications))

    def extract(self, of: ClassOrTerm, /, *, cost: Cost | None = None) -> Term:
        """The cheapest term of a class; see `best`."""
        best = self.best(of, 1, cost=cost)
        if not best:
            raise Error(
                "each term of the class has a subsumed node, an infinite cost, or a node that a callback has just added"
            )
        return best[0][0]

    def best(self, of: ClassOrTerm, count: int, /, *, cost: Cost | None = None) -> list[tuple[Term, float]]:
        """The cheapest terms of a class with their costs, by default their numbers of nodes.

        `cost` gets an operator and the costs of its children, and must return at least the highest of those.
        """
        return [
            (from_flat(term), total) for term, total in self._engine.best(self.find(of), whole("count", count), cost)
        ]

    def explain(self, start: ClassOrTerm, end: ClassOrTerm, /) -> list[Step]:
        """The rewrites from one term to an equal one. A number stands for the term for which `add` returned it."""
        if not self.equal(start, end):
            raise Error("the terms are not known to be equal")
        steps = self._engine.explain(self._added(start), self._added(end))
        return [Step(rule, forward, from_flat(term)) for rule, forward, term in steps]

    def to_dot(self, *roots: ClassOrTerm) -> str:
        return self._engine.write([self.find(root) for root in roots], True)

    def to_json(self, *roots: ClassOrTerm) -> str:
        """In the egraph-serialize format."""
        return self._engine.write([self.find(root) for root in roots], False)

    def __len__(self) -> int:
        """The number of nodes."""
        return self._engine.counts()[0]

    def __repr__(self) -> str:
        return "<EGraph: {:,} nodes in {:,} classes>".format(*self._engine.counts())

    def _repr_html_(self) -> str:
        dot = shutil.which("dot")
        if dot is None or len(self) > _MOST_DRAWN:
            why = "Graphviz's dot is needed to draw it" if dot is None else f"at most {_MOST_DRAWN} nodes are drawn"
            return f"<pre>{html.escape(repr(self))} ({why})</pre>"
        picture = subprocess.run(
            [dot, "-Tsvg"], input=self.to_dot(), capture_output=True, encoding="utf-8", check=True
        ).stdout
        return f'<div style="overflow: auto; max-height: 640px">{picture[picture.index("<svg") :]}</div>'

    def _added(self, of: ClassOrTerm) -> int:
        return of if isinstance(of, int) else self.add(of)

    def _found(self, of: ClassOrTerm) -> int | None:
        return self._engine.find(of) if isinstance(of, int) else self.lookup(of)

    def _source(self, rule: Rule, files: dict[str, int]) -> _native.RuleSource:
        if rule._parsed:
            text, position = rule._parsed
            return _native.RuleSource(
                rule.name, (files.setdefault(text, len(files)), position), [], [], "", None, None, False
            )
        when, rhs = rule._when, rule._rhs

        def test(root: int, bindings: dict[str, int]) -> bool:
            return callable(when) and bool(when(Match(self, root, bindings)))

        def apply(root: int, bindings: dict[str, int]) -> bool:
            result = rhs(Match(self, root, bindings)) if callable(rhs) else None
            if result is None:
                return False
            if isinstance(result, int):
                raise TypeError(f"rule {rule.name!r}: return a term, since {result} could be a class or a number")
            if rule._subsume:
                lhs = rule._lhs
                self.subsume(Node(lhs.op, tuple(self.add(child, bindings) for child in lhs.children)))
            return self.merge(root, self.add(result, bindings), reason=rule.name)

        return _native.RuleSource(
            rule.name,
            None,
            flatten(rule._lhs),
            [] if callable(rhs) else flatten(rhs),
            when if isinstance(when, str) else "",
            test if callable(when) else None,
            apply if callable(rhs) else None,
            rule._subsume and not callable(rhs),
        )


def _hooks(analysis: Analysis[Data], owner: "weakref.ref[EGraph[Any]]") -> SimpleNamespace:
    """What native code calls. The reference is weak, since the collector cannot see a cycle through that code."""

    def modify(id: int) -> None:
        if (graph := owner()) is not None:
            analysis.modify(graph, id)

    def prunes(op: str, children: list[int], data: Data) -> bool:
        return analysis.prunes(Node(op, tuple(children)), data)

    kind = type(analysis)
    return SimpleNamespace(
        make=analysis.make,
        join=analysis.join,
        modify=None if kind.modify is Analysis.modify else modify,
        prunes=None if kind.prunes is Analysis.prunes else prunes,
    )
