"""Terms and patterns of the e-graph engine."""

from collections.abc import Sequence
from fractions import Fraction
from typing import TypeAlias

from . import _native
from ._errors import Error

Atom: TypeAlias = str | int | float | Fraction
FlatTerm: TypeAlias = Sequence[tuple[str, Sequence[int] | None]]


_MOST_SHOWN = 1_000_000


class Term:
    """An operator and its children, as in `Term("+", "x", Term("neg", 1))`. Terms are immutable, and of any depth."""

    __module__ = "tautomer.egraph"
    __slots__ = ("_children", "_hash", "_op")

    def __init__(self, op: Atom, /, *children: "Term | Atom") -> None:
        if not isinstance(op, Atom):
            raise TypeError(f"an operator is a string or a number, not {type(op).__name__}")
        self._op = str(op)
        self._children = tuple(child if isinstance(child, Term) else Term(child) for child in children)
        self._hash = hash((self._op, self._children))

    @staticmethod
    def parse(text: str, /) -> "Term":
        """An s-expression such as `(+ ?a 0)`."""
        return from_flat(_native.parse_term(text))

    @property
    def op(self) -> str:
        return self._op

    @property
    def children(self) -> tuple["Term", ...]:
        return self._children

    def __str__(self) -> str:
        return _native.write_term(flatten(self))

    def __repr__(self) -> str:
        if _tree_size(nodes := flatten(self)) > _MOST_SHOWN:
            return f"<Term {self.op!r} of {len(nodes):,} distinct nodes>"
        return f"Term.parse({str(self)!r})"

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Term) and self._hash == other._hash and flatten(self) == flatten(other)

    def __reduce__(self) -> tuple[object, ...]:
        return from_flat, (flatten(self),)


class Variable(Term):
    """A variable of a pattern. Its `op` is its name, which begins with `?`."""

    __module__ = "tautomer.egraph"
    __slots__ = ()

    def __init__(self, name: str, /) -> None:
        super().__init__(name if name.startswith("?") else f"?{name}")
        if _native.parse_term(self.op) != [(self.op, None)]:
            raise Error(f"{name!r} is no name for a variable")


def as_term(given: Term | Atom) -> Term:
    """A string is parsed."""
    return given if isinstance(given, Term) else Term.parse(given) if isinstance(given, str) else Term(given)


def flatten(root: Term) -> FlatTerm:
    """Each distinct subterm once, children first."""
    nodes: dict[tuple[str, tuple[int, ...] | None], int] = {}
    positions: dict[int, int] = {}
    work = [root]
    while work:
        term = work[-1]
        if unseen := [child for child in term.children if id(child) not in positions]:
            work += reversed(unseen)
            continue
        children = None if isinstance(term, Variable) else tuple(positions[id(child)] for child in term.children)
        positions[id(work.pop())] = nodes.setdefault((term.op, children), len(nodes))
    return list(nodes)


def _tree_size(nodes: FlatTerm) -> int:
    sizes: list[int] = []
    for _, children in nodes:
        sizes.append(1 + sum(sizes[child] for child in children or ()))
    return sizes[-1]


def from_flat(nodes: FlatTerm) -> Term:
    terms: list[Term] = []
    for op, children in nodes:
        terms.append(Variable(op) if children is None else Term(op, *(terms[child] for child in children)))
    return terms[-1]


def variables_of(pattern: Term) -> set[str]:
    return {name for name, children in flatten(pattern) if children is None}
