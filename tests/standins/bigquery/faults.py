"""Faults that a test has ordered for its project, and when each is due."""

import threading
from dataclasses import dataclass
from enum import StrEnum

from .errors import ApiError


class Action(StrEnum):
    ERROR = "error"
    ERROR_AFTER = "error_after"
    RESET = "reset"
    LOSE_REPLY = "lose_reply"
    PARTIAL = "partial"
    EXPIRE_SESSION = "expire_session"
    EXPIRE_TOKENS = "expire_tokens"
    FAIL_JOB = "fail_job"
    DROP_STAGING = "drop_staging"
    DELAY = "delay"


UPLOAD_OPS = {"upload.start", "upload.chunk", "upload.finish", "upload.status"}
OPS = UPLOAD_OPS | {
    "token",
    "datasets.get",
    "tables.get",
    "tables.insert",
    "tables.delete",
    "jobs.insert",
    "jobs.get",
    "jobs.query",
    "jobs.getQueryResults",
}
# Actions that mean something on a few operations only.
LIMITED_TO = {
    Action.PARTIAL: {"upload.chunk", "upload.finish"},
    Action.EXPIRE_SESSION: UPLOAD_OPS,
    Action.FAIL_JOB: {"jobs.insert", "jobs.query", "upload.finish"},
}


@dataclass
class Fault:
    on: str
    do: Action
    skip: int = 0
    times: int = 1
    status: int | None = None
    reason: str = "backendError"
    message: str = "Error encountered during execution. Retrying may solve the problem."
    bytes: int = 0
    seconds: float = 0
    fired: int = 0

    def __post_init__(self) -> None:
        self.do = Action(self.do)
        if self.on not in (allowed := LIMITED_TO.get(self.do, OPS)):
            raise ValueError(f"{self.do} goes on one of {sorted(allowed)}, not on {self.on}")

    def error(self, form: type[ApiError] = ApiError) -> ApiError:
        return form(self.reason, self.message, self.status)


class Faults:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._ordered: list[Fault] = []

    def add(self, fault: Fault) -> None:
        with self._lock:
            self._ordered.append(fault)

    def take(self, op: str) -> Fault | None:
        """Counts a request against every fault's `skip`, and fires the oldest fault that is due."""
        due = None
        with self._lock:
            for fault in (fault for fault in self._ordered if fault.on == op):
                if fault.skip:
                    fault.skip -= 1
                elif due is None and fault.fired < fault.times:
                    fault.fired += 1
                    due = fault
        return due

    def unfired(self) -> int:
        with self._lock:
            return sum(not fault.fired for fault in self._ordered)
