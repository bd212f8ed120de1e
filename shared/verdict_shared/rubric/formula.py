"""The formula language: arithmetic over floats. Nothing reaches Python's `eval`."""

import functools
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import ROUND_FLOOR, Context, Decimal
from typing import TYPE_CHECKING, Any

from verdict_shared.documents.report import suggest
from verdict_shared.errors import InvalidInput
from verdict_shared.rubric.limits import MAX_FORMULA_CHARS, MAX_FORMULA_NESTING

if TYPE_CHECKING:
    import lark

_GRAMMAR = r"""
?choice: any_of | any_of "?" choice ":" choice
?any_of: all_of (("or" | "||") all_of)*
?all_of: comparison (("and" | "&&") comparison)*
?comparison: sum (COMPARE sum)?
?sum: product ((PLUS | MINUS) product)*
?product: power (TIMES power)*
?power: unary (POWER power)?
?unary: atom | MINUS unary -> negative | ("not" | "!") unary -> opposite
?atom: NUMBER -> number | NAME -> name | NAME "(" (choice ("," choice)*)? ")" -> call | "(" choice ")"

COMPARE: "<=" | ">=" | "==" | "!=" | "<" | ">"
PLUS: "+"
MINUS: "-"
TIMES: "*" | "/" | "%"
POWER: "^"
NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?/
NAME: /[^\W\d]\w*(\.\w+)*/
%ignore /\s+/
"""


class FormulaError(InvalidInput):
    """A formula that cannot be read, or that has no value for these inputs."""

    code = "invalid_formula"


def round_half_up(value: float, digits: float = 0) -> float:
    """Round as people do. Twelve decimals are kept first, so that 2.675 and 0.1 + 0.35 count as the halves they are."""
    exact = Context(prec=400)
    places = max(-300, min(300, int(digits)))
    shifted = Decimal(repr(round(value, max(12, places)))).scaleb(places, exact)
    return float(exact.add(shifted, Decimal("0.5")).to_integral_value(ROUND_FLOOR).scaleb(-places, exact)) + 0.0


def _mean(*values: float) -> float:
    return math.fsum(values) / len(values)


_OPERATORS: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": operator.mod,
    "^": math.pow,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}

# Each with its least and greatest number of arguments. `if` is missing because it evaluates only one branch.
_FUNCTIONS: dict[str, tuple[Callable[..., float], int, float]] = {
    "min": (lambda *values: min(values), 1, math.inf),
    "max": (lambda *values: max(values), 1, math.inf),
    "sum": (lambda *values: math.fsum(values), 1, math.inf),
    "avg": (_mean, 1, math.inf),
    "mean": (_mean, 1, math.inf),
    "abs": (abs, 1, 1),
    "round": (round_half_up, 1, 2),
    "floor": (math.floor, 1, 1),
    "ceil": (math.ceil, 1, 1),
    "sqrt": (math.sqrt, 1, 1),
    "log": (math.log, 1, 2),
    "exp": (math.exp, 1, 1),
    "pow": (math.pow, 2, 2),
    "clamp": (lambda x, low, high: max(low, min(high, x)), 3, 3),
    "scale": (lambda x, a, b, c, d: c + (x - a) * (d - c) / (b - a), 5, 5),
}
_CONSTANTS = {"true": 1.0, "false": 0.0}


@dataclass(frozen=True)
class Formula:
    """A parsed formula. `names` are the variables that it mentions."""

    names: frozenset[str]
    _tree: Any

    def evaluate(self, variables: Mapping[str, float]) -> float:
        """Only the branches taken are evaluated, so only their variables need a value."""
        try:
            return _evaluate(self._tree, variables)
        except ZeroDivisionError:
            raise FormulaError("the formula divides by zero") from None
        except (OverflowError, ValueError):
            raise FormulaError(
                "a step of the formula has no finite value (too large, or a root or log of a negative)"
            ) from None


@functools.lru_cache(maxsize=1024)
def parse_formula(text: str) -> Formula:
    import lark  # heavy, and most rubrics have no formula

    if len(text) > MAX_FORMULA_CHARS:
        raise FormulaError(f"a formula may have at most {MAX_FORMULA_CHARS:,} characters; shorten it")
    try:
        tree = _parser().parse(text)
    except lark.UnexpectedInput as error:
        at = error.pos_in_stream or 0
        if isinstance(error, lark.UnexpectedToken) and error.token.type == "$END":
            raise FormulaError("the formula ends too early; finish it, or close its brackets") from None
        place = f"character {at + 1}, at {text[at : at + 20]!r}"
        raise FormulaError(f"the formula cannot be read from {place}; check its operators and brackets") from None
    return Formula(frozenset(_check(tree, depth=1)), tree)


@functools.cache
def _parser() -> "lark.Lark":
    import lark

    return lark.Lark(_GRAMMAR, start="choice", parser="lalr", lexer="basic")


def _check(node: Any, depth: int) -> set[str]:
    """Check calls and depth, and return the variables mentioned."""
    if isinstance(node, str):
        return set()
    if depth > MAX_FORMULA_NESTING:
        raise FormulaError(f"the formula is nested more than {MAX_FORMULA_NESTING} levels deep; flatten it")
    if node.data == "name":
        return {str(node.children[0])} - _CONSTANTS.keys()
    if node.data == "call":
        _check_call(str(node.children[0]), len(node.children) - 1)
    if node.data == "number" and not math.isfinite(float(node.children[0])):
        raise FormulaError(f"the number {node.children[0][:40]} is too large")
    return {name for child in node.children for name in _check(child, depth + 1)}


def _check_call(name: str, given: int) -> None:
    if name != "if" and name not in _FUNCTIONS:
        raise FormulaError(f"unknown function {name[:100]!r}; {suggest(name, [*_FUNCTIONS, 'if'])}")
    least, most = (3, 3) if name == "if" else _FUNCTIONS[name][1:]
    if not least <= given <= most:
        wanted = least if least == most else f"at least {least}" if most == math.inf else f"{least} or {most}"
        raise FormulaError(f"{name}() takes {wanted} argument{'s' * (most != 1)}, and is given {given}")


def _evaluate(node: Any, variables: Mapping[str, float]) -> float:
    def value(child: Any) -> float:
        return _evaluate(child, variables)

    match node.data, node.children:
        case "number", [digits]:
            return float(digits)
        case "name", [name]:
            return _look_up(str(name), variables)
        case ("choice", [condition, then, otherwise]) | ("call", ["if", condition, then, otherwise]):
            return value(then if value(condition) else otherwise)
        case "call", [name, *arguments]:
            return _finite(_FUNCTIONS[name][0](*map(value, arguments)))
        case "any_of", operands:
            return float(any(map(value, operands)))
        case "all_of", operands:
            return float(all(map(value, operands)))
        case "negative", [_, operand]:
            return -value(operand)
        case "opposite", [operand]:
            return float(not value(operand))
        case _:
            return _chain(node.children, value)


def _chain(parts: Sequence[Any], value: Callable[[Any], float]) -> float:
    result = value(parts[0])
    for symbol, operand in zip(parts[1::2], parts[2::2], strict=True):
        result = _finite(_OPERATORS[symbol](result, value(operand)))
    return result


def _look_up(name: str, variables: Mapping[str, float]) -> float:
    if name in variables:
        return _finite(variables[name])
    if name in _CONSTANTS:
        return _CONSTANTS[name]
    raise FormulaError(f"the formula needs {name!r}, which has no value here")


def _finite(value: float) -> float:
    if not math.isfinite(value):
        raise OverflowError
    return float(value)
