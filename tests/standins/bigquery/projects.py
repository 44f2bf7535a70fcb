"""What the front remembers of each project: settings, accounts, tokens, jobs, uploads and the log."""

import threading
from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from .engine import Engine
from .faults import Faults
from .keys import Key
from .schema import TableId
from .web import Json

if TYPE_CHECKING:
    from .jobs import Job
    from .uploads import Upload


@dataclass(frozen=True)
class Settings:
    location: str = "europe-west3"
    deny: list[str] = field(default_factory=list)
    """Permissions taken out of the role."""
    allow: list[str] = field(default_factory=list)
    """Permissions added to the role."""
    token_seconds: int = 3599
    job_polls: int = 1
    """How many polls see a job RUNNING, after its insert has. With 0 the insert already sees it DONE."""
    account_disabled: bool = False
    vpc_service_controls: bool = False
    load_quota: int = 1500
    page_rows: int = 100_000
    """The most rows in one page of query results."""


@dataclass
class Log:
    """What service accounts did; the admin leaves no trace."""

    requests: list[Json] = field(default_factory=list)
    tokens: list[str] = field(default_factory=list)
    statements: list[Json] = field(default_factory=list)
    uploaded_bytes: int = 0


@dataclass
class Project:
    id: str
    engine: Engine
    settings: Settings
    faults: Faults = field(default_factory=Faults)
    log: Log = field(default_factory=Log)
    jobs: dict[tuple[str, str], "Job"] = field(default_factory=dict)
    """By lower-case location and job id."""
    uploads: dict[str, "Upload"] = field(default_factory=dict)
    loads: Counter[TableId] = field(default_factory=Counter)
    lock: threading.Lock = field(default_factory=threading.Lock)
    """Held for short updates, never across a call to the engine."""
    catalog: threading.Lock = field(default_factory=threading.Lock)
    """Held across each call about a dataset or a table."""


@dataclass(frozen=True, eq=False)
class Account:
    email: str
    home: Project
    key: Key | None
    """None for the admin, who has one token for good."""

    @property
    def is_admin(self) -> bool:
        return self.key is None


@dataclass
class Token:
    account: Account
    scopes: frozenset[str]
    expires: float
    """On the monotonic clock."""
