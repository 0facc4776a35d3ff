"""The tools that come with Crewyard. Each one's docstring is what a model is told."""

import ast
import operator
from collections.abc import Callable
from datetime import datetime
from decimal import Decimal, DecimalException
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from ..errors import ToolError

MAX_EXPRESSION_CHARS = 500

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}


def calculator(expression: str) -> str:
    """Work out an arithmetic expression exactly. It may use + - * / % ** and parentheses."""
    if len(expression) > MAX_EXPRESSION_CHARS:
        raise ToolError(f"The expression is longer than {MAX_EXPRESSION_CHARS} characters.")
    source = expression.strip()
    try:
        value = _evaluate(ast.parse(source, mode="eval").body, source).normalize()
    except (SyntaxError, ValueError, RecursionError):
        raise ToolError("Use only numbers, + - * / % ** and parentheses.") from None
    except DecimalException:
        raise ToolError("That has no value: it divides by zero, or is out of range.") from None
    return f"{value:f}" if abs(value.adjusted()) < 28 else str(value)


def current_time(timezone: str = "UTC") -> str:
    """The date, weekday and time now, in an IANA time zone such as Asia/Shanghai."""
    try:
        now = datetime.now(ZoneInfo(timezone))
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ToolError(f'There is no time zone "{timezone}".') from None
    return f"{now:%A} {now.isoformat(timespec='seconds')}"


def _evaluate(node: ast.expr, source: str) -> Decimal:
    """In decimals, so that 0.1 + 0.2 is 0.3 and a huge power overflows at once."""
    if isinstance(node, ast.Constant) and type(node.value) in (int, float):
        return Decimal(ast.get_source_segment(source, node) or "")
    if isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
        left, right = _evaluate(node.left, source), _evaluate(node.right, source)
        return _OPERATORS[type(node.op)](left, right)
    if isinstance(node, ast.UnaryOp) and type(node.op) in _OPERATORS:
        return _OPERATORS[type(node.op)](_evaluate(node.operand, source))
    raise ValueError(source)
