"""How asking a model server can go wrong."""

from interpret_core.errors import InputError


class ServerFault(BaseException):
    """The server is at fault. This is no Exception, so no handler of a model's errors takes it."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code, self.message = code, message


class Outage(BaseException):
    """The server is away, so the job should wait without a worker."""

    def __init__(self, reason: str, least_seconds: float = 0) -> None:
        super().__init__(reason)
        self.reason, self.least_seconds = reason, least_seconds


class TooLarge(Exception):
    """The request may succeed with fewer rows. The message says what the server did."""


class TooSlow(TooLarge):
    pass


class Refused(InputError):
    """The server works, and does not take this request."""


class BadRequest(Refused):
    """The status was 400, which Triton also gives for too many rows, and for null in a number."""


class BadAnswer(Exception):
    """The message completes a sentence that starts with "The model server"."""
