"""What users thought of runs. It is purged with its run."""

import time
from collections.abc import Collection
from typing import Literal

from pydantic import BaseModel, ConfigDict
from sqlalchemy import ColumnElement, Connection, select

from .statement import CompiledSql, Steps, steps
from .tables import feedback, runs

Rating = Literal["bad", "good"]
_LEAST_GOOD = 0.5

_PUT = CompiledSql(
    "INSERT INTO crewyard_feedback (run_id, score, comment, created_at)"
    " SELECT id, :score, :comment, :now FROM crewyard_runs WHERE id = :run_id"
    " ON CONFLICT (run_id) DO UPDATE SET score = excluded.score, comment = excluded.comment,"
    " created_at = excluded.created_at"
)


class Feedback(BaseModel):
    model_config = ConfigDict(frozen=True)

    score: float
    """From 0, for a bad answer, to 1."""
    comment: str | None = None

    @property
    def rating(self) -> Rating:
        return "good" if self.score >= _LEAST_GOOD else "bad"


def put_feedback(run_id: str, given: Feedback) -> Steps[int]:
    return steps(_PUT(run_id=run_id, score=given.score, comment=given.comment, now=time.time()))


def read_feedback(connection: Connection, run_ids: Collection[str]) -> dict[str, Feedback]:
    found = connection.execute(select(feedback).where(feedback.c.run_id.in_(run_ids)))
    return {row.run_id: Feedback(score=row.score, comment=row.comment) for row in found}


def is_rated(rating: Rating) -> ColumnElement[bool]:
    """A condition on runs."""
    is_good = feedback.c.score >= _LEAST_GOOD
    return runs.c.id.in_(select(feedback.c.run_id).where(is_good if rating == "good" else ~is_good))
