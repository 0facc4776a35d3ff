"""The server's own reasons to turn a request away."""

import math

from starlette.exceptions import HTTPException


class Refusal(HTTPException):
    """An HTTPException, since FastAPI lets nothing else through while it reads a body."""

    def __init__(
        self, status: int, code: str, message: str, headers: dict[str, str] | None = None
    ) -> None:
        super().__init__(status, message, headers)
        self.code = code


class SignInRequired(Refusal):
    def __init__(self, message: str) -> None:
        super().__init__(401, "unauthorized", message, {"WWW-Authenticate": "Bearer"})


def too_large(what: str, limit: str) -> Refusal:
    return Refusal(413, "too_large", f"{what} is over the limit of {limit}.")


def too_many(what: str, wait: float) -> Refusal:
    seconds = math.ceil(wait)
    message = f"This tenant is at its limit of {what}. Try again in {seconds} s."
    return Refusal(429, "rate_limited", message, {"Retry-After": str(seconds)})
