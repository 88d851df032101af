"""Rules of the e-graph engine."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

from . import _native
from ._errors import Error
from ._terms import Atom, Term, as_term, flatten, from_flat, variables_of

if TYPE_CHECKING:
    from ._egraph import Match

Computed: TypeAlias = Callable[["Match[Any]"], Term | str | None]


class Rule:
    """Wherever `lhs` matches and `when` agrees, `rhs` joins the matched class.

    `rhs` is a pattern, or a function of the match that returns one or None. `when` is a function of the match, or a
    condition as in a rule file. With `subsume`, the matched node is then neither matched nor extracted.
    """

    __module__ = "tautomer.egraph"

    def __init__(
        self,
        name: str,
        lhs: Term | Atom,
        rhs: Term | Atom | Computed,
        /,
        *,
        when: str | Callable[["Match[Any]"], object] | None = None,
        subsume: bool = False,
    ) -> None:
        if not (when is None or isinstance(when, str) or callable(when)):
            raise TypeError(f"rule {name!r}: `when` is a text or a function, not {type(when).__name__}")
        self.name = name
        self._lhs = as_term(lhs)
        self._rhs = rhs if callable(rhs) else as_term(rhs)
        self._when = when
        self._subsume = subsume
        self._parsed: tuple[str, int] | None = None
        if isinstance(self._rhs, Term) and (unbound := variables_of(self._rhs) - variables_of(self._lhs)):
            raise Error(f"rule {name!r}: {min(unbound)!r} is not bound by the left side")
        if isinstance(when, str):
            _native.check_condition(flatten(self._lhs), when, f"rule {name!r}")

    def __repr__(self) -> str:
        return f"<Rule {self.name}: {self._lhs} => {self._rhs if isinstance(self._rhs, Term) else '...'}>"


def parse_rules(text: str, /, *, file: str = "rules") -> list[Rule]:
    """The rules of a file for `tautomer saturate`. Errors are located in `file`."""
    rules = []
    for position, (name, lhs, rhs) in enumerate(_native.list_rules(text, file)):
        # The sides are only shown: the text says more.
        rule = Rule(name, from_flat(lhs), lambda _: None)
        rule._rhs = from_flat(rhs) if rhs else rule._rhs
        rule._parsed = text, position
        rules.append(rule)
    return rules
