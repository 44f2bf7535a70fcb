"""Which operation a request to the BigQuery API is, and what carries it out."""

from collections.abc import Callable
from functools import partial
from urllib.parse import unquote

from . import jobs, queries, tables, uploads
from .cloud import Call
from .errors import ApiError
from .projects import Project
from .web import Request, Response

Handler = Callable[[Call], Response]


def route(project: Project, request: Request, rest: str) -> tuple[str, Handler]:
    """`rest` is the path after the project."""
    path = [unquote(part) for part in rest.split("/")]
    if request.path.startswith("/upload/"):
        path.insert(0, "upload")
    match request.method, path:
        case "GET", ["datasets", dataset]:
            return "datasets.get", _forward("datasets.get", dataset)
        case "GET", ["datasets", dataset, "tables"]:
            return "tables.list", _forward("tables.list", dataset)
        case "POST", ["datasets", dataset, "tables"]:
            return "tables.insert", _forward("tables.create", dataset)
        case "GET", ["datasets", dataset, "tables", table]:
            return "tables.get", _forward("tables.get", dataset, table)
        case "PATCH" | "PUT", ["datasets", dataset, "tables", table]:
            return "tables.patch", _forward("tables.update", dataset, table)
        case "DELETE", ["datasets", dataset, "tables", table]:
            return "tables.delete", _forward("tables.delete", dataset, table)
        case "GET", ["datasets", dataset, "tables", table, "data"]:
            return "tabledata.list", _forward("tables.getData", dataset, table)
        case "POST", ["jobs"]:
            return "jobs.insert", jobs.insert
        case "GET", ["jobs", job]:
            return "jobs.get", partial(jobs.get, job=job)
        case "POST", ["queries"]:
            return "jobs.query", queries.query
        case "GET", ["queries", job]:
            return "jobs.getQueryResults", partial(queries.get_results, job=job)
        case "POST", ["upload", "jobs"]:
            return "jobs.insert" if request.query.get("uploadType") == "multipart" else "upload.start", uploads.start
        case "PUT", ["upload", "jobs"]:
            return uploads.op_of_put(project, request), uploads.put
    return f"{request.method} {rest}", _admin_only


def _forward(permission: str, dataset: str, table: str = "") -> Handler:
    return partial(tables.forward_with, f"bigquery.{permission}", dataset=dataset, table=table)


def _admin_only(call: Call) -> Response:
    if not call.account.is_admin:
        raise ApiError("accessDenied", f"Access Denied: Project {call.project.id}: only the admin may make this call.")
    return tables.forward(call)
