"""Everything that one running stand-in holds, and one request's view of it."""

import json
from dataclasses import dataclass, field

from .analyzer import Analyzer
from .engine import Engines
from .errors import ApiError, not_found
from .faults import Action, Fault
from .keys import Key
from .projects import Account, Project, Token
from .web import Json, Request


@dataclass
class Cloud:
    engines: Engines
    analyzer: Analyzer
    keys: tuple[Key, Key] = field(default_factory=lambda: (Key(), Key()))
    """One for each project's first account and one for its others, since making a key is slow."""
    projects: dict[str, Project] = field(default_factory=dict)
    accounts: dict[str, Account] = field(default_factory=dict)
    tokens: dict[str, Token] = field(default_factory=dict)

    def project(self, project_id: str) -> Project:
        if project_id not in self.projects:
            raise not_found(f"Project {project_id}")
        return self.projects[project_id]

    def expire_tokens(self, project: Project) -> None:
        for token in project.log.tokens:
            self.tokens[token].expires = 0


@dataclass(frozen=True)
class Call:
    """An authenticated request to one project."""

    cloud: Cloud
    request: Request
    account: Account
    project: Project
    fault: Fault | None

    def ordered(self, action: Action) -> Fault | None:
        return self.fault if self.fault and self.fault.do is action else None


def parse_object(body: bytes) -> Json:
    """Google reads a field that is null as absent."""
    try:
        value = json.loads(body or b"{}", object_pairs_hook=lambda pairs: {k: v for k, v in pairs if v is not None})
    except ValueError as error:
        raise ApiError("parseError", f"Invalid JSON payload received. {error}") from error
    if not isinstance(value, dict):
        raise ApiError("parseError", "Invalid JSON payload received. Root element must be a message.")
    return value
