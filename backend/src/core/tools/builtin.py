"""The tools that come with Crewyard. Each one's docstring is what a model is told."""

import ast
import json
import operator
import re
from collections.abc import Callable
from datetime import datetime
from decimal import Decimal, DecimalException
from io import StringIO
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from filelock import FileLock
from pydantic import Field

from ..config.settings import load_settings
from ..errors import ToolError, UsageError
from ..util.text import read_text
from .context import ask_user as ask_user
from .context import run_context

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

# The office tools, which the packaged scenarios use, apply fixed rules in English and Chinese.
Priority = Literal["P1", "P2", "P3", "P4"]
OneToFive = Annotated[int, Field(ge=1, le=5)]

_MAX_CHARS = 100_000
_CLAUSE = re.compile(r"(?:[^\n.!?;。！？；]|\.(?=\S)){1,500}")
_DUTY = re.compile(
    r"\b(?:will|shall|must|should|needs? to|ha(?:s|ve) to|agreed to|is to|todo|action(?: item)?:)"
    r"|负责|需要|必须|须|应当|将在|待办|跟进",
    re.IGNORECASE,
)
_OWNER = re.compile(
    r"@(\w+)|\b(?!(?:The|This|That|It|There|We|They)\b)([A-Z]\w+(?: [A-Z]\w+)?)"
    r" (?:will|shall|must|should|needs? to|ha(?:s|ve) to|agreed to|is to)\b"
    r"|(?:由|^|[，：:]\s?)(?!由)([\u4e00-\u9fff]{2,3})(?:负责|需要|将在)"
)
_DUE = re.compile(
    r"\b(?:by|before|on|until|within) (?:the )?((?:next |this |end of (?:the )?)?"
    r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|tomorrow|week|month|quarter)"
    r"|\d{4}-\d\d-\d\d|\d{1,2} (?-i:[A-Z][a-z]+)|(?-i:[A-Z][a-z]+) \d{1,2}"
    r"|\d+ (?:hour|day|week)s?)\b"
    r"|([本下]?(?:周|星期)[一二三四五六日]|[今明后]天|[本下]?月底"
    r"|\d{1,2}月\d{1,2}[日号]|\d+(?:天|小时)内)",
    re.IGNORECASE,
)

_TEAMS = {
    "security": r"phish|breach|hack|leak|stolen|malware|钓鱼|泄露|被盗|入侵|病毒",
    "billing": r"invoice|charge|refund|bill|payment|发票|扣款|退款|账单|付款",
    "accounts": r"log ?in|sign ?in|password|locked out|登录|密码|账号",
    "engineering": r"error|crash|bug|down\b|outage|slow|timeout|报错|崩溃|故障|宕机|打不开|很慢",
}
_WIDESPREAD = (
    r"\ball (?:of )?(?:our )?(?:users|customers)|everyone|nobody|production|所有|全部|生产环境"
)
_BLOCKED = r"can(?:'|no)t|unable|down\b|outage|blocked|twice|无法|不能|宕机|打不开|重复扣"

_EXPECTED_TERMS = {
    "payment": r"\bpay|\bfee|\bprice|付款|支付|费用|价款",
    "termination": r"terminat|cancel|终止|解除",
    "liability": r"liab|赔偿|责任",
    "confidentiality": r"confidential|保密",
    "governing law": r"govern\w+ (?:by|law)|jurisdiction|适用法律|管辖|仲裁",
}
_FLAGS = {
    "unfinished text": r"\bTB[DC]\b|\bTODO\b|_{3,}|待定|待补充",
    "vague wording": r"as soon as possible|best efforts|from time to time|尽快|酌情|适时",
    "one-sided term": r"unlimited|sole discretion|without notice|无限|单方|不另行通知",
    "automatic renewal": r"renews? automatically|automatic(?:ally)? renew|自动续",
}

MAX_FILE_BYTES = 20 * 2**20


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


def generate_action_items(text: str) -> list[dict[str, str | None]]:
    """Find the commitments and duties in a text, each with any owner and due date."""
    return [
        {"task": clause, "owner": _first(_OWNER, clause), "due": _first(_DUE, clause)}
        for clause in _clauses(text)
        if _DUTY.search(clause)
    ]


def classify_ticket(text: str) -> dict[str, str]:
    """Give a support request's team and priority, from P1 (highest) to P4, by the desk's rules."""
    team = next((name for name, words in _TEAMS.items() if _has(words, text)), "support")
    widespread, blocked = _has(_WIDESPREAD, text), _has(_BLOCKED, text)
    if team == "security" or (widespread and blocked):
        return {"team": team, "priority": "P1"}
    return {"team": team, "priority": "P2" if blocked else "P4" if team == "support" else "P3"}


def create_ticket(title: str, team: str, priority: Priority) -> dict[str, str]:
    """File a ticket with a team, and give its id."""
    context, path = run_context(), load_settings().home / "tickets.jsonl"
    ticket = {"id": f"T-{context.idempotency_key[:8].upper()}", "title": title}
    ticket |= {"team": team, "priority": priority}
    line = json.dumps({**ticket, "tenant_id": context.tenant_id}, ensure_ascii=False) + "\n"
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")), path.open("a+", encoding="utf-8") as file:
        file.seek(0)
        if line not in file:
            file.write(line)
    return ticket


def scan_contract(text: str) -> dict[str, Any]:
    """List the usual terms that a contract lacks, and unfinished, vague or one-sided clauses."""
    return {
        "missing": [name for name, words in _EXPECTED_TERMS.items() if not _has(words, text)],
        "flagged": [
            {"problem": name, "clause": clause}
            for clause in _clauses(text)
            for name, words in _FLAGS.items()
            if _has(words, clause)
        ],
    }


def score_risk(likelihood: OneToFive, impact: OneToFive) -> dict[str, int | str]:
    """Place a risk on the five-by-five matrix: low, medium or high."""
    score = likelihood * impact
    level = "high" if score >= 15 else "medium" if score >= 6 or impact == 5 else "low"
    return {"likelihood": likelihood, "impact": impact, "score": score, "level": level}


def _evaluate(node: ast.expr, source: str) -> Decimal:
    """Evaluate in decimals, so that 0.1 + 0.2 is 0.3 and a huge power overflows at once."""
    if isinstance(node, ast.Constant) and type(node.value) in (int, float):
        return Decimal(ast.get_source_segment(source, node) or "")
    if isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
        left, right = _evaluate(node.left, source), _evaluate(node.right, source)
        return _OPERATORS[type(node.op)](left, right)
    if isinstance(node, ast.UnaryOp) and type(node.op) in _OPERATORS:
        return _OPERATORS[type(node.op)](_evaluate(node.operand, source))
    raise ValueError(source)


def _clauses(text: str) -> list[str]:
    found = (clause.strip(" \t-*•") for clause in _CLAUSE.findall(text[:_MAX_CHARS]))
    return [clause for clause in found if clause]


def _has(words: str, text: str) -> bool:
    return re.search(words, text[:_MAX_CHARS], re.IGNORECASE) is not None


def _first(pattern: re.Pattern[str], text: str) -> str | None:
    found = pattern.search(text)
    return next(filter(None, found.groups())) if found else None


def file_reader(root: Path) -> Callable[..., str]:
    def read_file(file_path: str, start_line: int = 1, line_count: int | None = None) -> str:
        """Read a text file, or some of its lines. The path is relative to the allowed folder."""
        path = (root / file_path).resolve()
        if root not in path.parents:
            raise ToolError(f'"{file_path}" is outside the allowed folder.')
        if not path.is_file():
            raise ToolError(f'There is no file "{file_path}".')
        try:
            text = read_text(path, MAX_FILE_BYTES)
        except UsageError as error:
            raise ToolError(f'"{file_path}" {error}') from None
        start = max(start_line - 1, 0)
        end = start + max(line_count, 0) if line_count else None
        if not (lines := "".join(islice(StringIO(text), start, end))) and start:
            raise ToolError(f'"{file_path}" has fewer than {start_line} lines.')
        return lines

    return read_file
