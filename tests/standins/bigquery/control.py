"""The control API, through which a test makes its project, orders faults and reads the log."""

import math
import secrets
from dataclasses import asdict, replace

from .auth import BIGQUERY_SCOPES
from .cloud import Cloud, parse_object
from .engine import api_path
from .errors import ApiError, not_found
from .faults import Fault
from .keys import Key
from .projects import Account, Project, Settings, Token
from .web import Json, Request

DATASET = "sensorswave"


def handle(cloud: Cloud, request: Request) -> Json:
    body = parse_object(request.body)
    try:
        match request.method, request.path.split("/")[2:]:
            case "POST", ["projects"]:
                return _create_project(cloud, Settings(**body), request.origin)
            case "PATCH", ["projects", project]:
                return _change_settings(cloud.project(project), body)
            case "POST", ["projects", project, "accounts"]:
                return {"key": _create_account(cloud, cloud.project(project), cloud.keys[1], request.origin)}
            case "POST", ["projects", project, "expire-tokens"]:
                cloud.expire_tokens(cloud.project(project))
                return {}
            case "POST", ["projects", project, "faults"]:
                cloud.project(project).faults.add(Fault(**body))
                return {}
            case "GET", ["projects", project, "log"]:
                return _log(cloud.project(project))
    except (TypeError, ValueError) as error:
        # A misspelt key must not leave a test passing without its setting or fault.
        raise ApiError("invalid", str(error)) from error
    raise not_found(f"{request.method} {request.path}")


def _create_project(cloud: Cloud, settings: Settings, origin: str) -> Json:
    project = Project(f"test-{secrets.token_hex(6)}", cloud.engines.assign(), settings)
    dataset = {"datasetReference": {"datasetId": DATASET}, "location": settings.location}
    project.engine.call("POST", api_path(project.id, "datasets"), dataset)
    cloud.projects[project.id] = project
    admin_token = f"admin-{secrets.token_hex(16)}"
    cloud.tokens[admin_token] = Token(Account("admin@example.com", project, key=None), BIGQUERY_SCOPES, math.inf)
    key = _create_account(cloud, project, cloud.keys[0], origin)
    return {"project": project.id, "dataset": DATASET, "key": key, "admin_token": admin_token}


def _create_account(cloud: Cloud, project: Project, key: Key, origin: str) -> Json:
    email = f"exporter-{secrets.token_hex(4)}@{project.id}.iam.gserviceaccount.com"
    cloud.accounts[email] = Account(email, project, key)
    return key.file(project.id, email, origin)


def _change_settings(project: Project, changes: Json) -> Json:
    if "location" in changes:
        raise ValueError("location is fixed when the project is created")
    with project.lock:
        project.settings = replace(project.settings, **changes)
    return asdict(project.settings)


def _log(project: Project) -> Json:
    with project.lock:
        jobs = [
            {"id": job.reference["jobId"], "type": job.kind, "failed": job.error is not None}
            for job in project.jobs.values()
            if not job.owner.is_admin
        ]
        return asdict(project.log) | {"jobs": jobs, "unfired_faults": project.faults.unfired()}
