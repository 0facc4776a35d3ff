"""Where a piece of configuration came from."""

from dataclasses import dataclass
from typing import Self

from ..errors import Problem
from .catalog import UserAgent


@dataclass(frozen=True, slots=True)
class Origin:
    file: str
    """A path, or a description of a database row."""
    line: int
    """0 for a database row."""
    field: str

    @classmethod
    def of_row(cls, row: UserAgent, field: str) -> Self:
        tenant = f", tenant {row.tenant_id}" if row.tenant_id else ""
        return cls(f"database row (user agent {row.name}{tenant})", 0, field)

    @property
    def is_row(self) -> bool:
        return self.line == 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line} {self.field}" if self.line else f"{self.file} {self.field}"

    def problem(self, message: str) -> Problem:
        return Problem(self.file, self.line, self.field, message)
