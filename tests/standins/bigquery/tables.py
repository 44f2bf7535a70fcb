"""Datasets and tables: the engine's own calls, behind IAM and with what it gets wrong put right."""

from . import iam
from .cloud import Call
from .engine import api_path, table_path
from .errors import not_found
from .projects import Project
from .schema import TableId
from .web import Json, Response


def forward(call: Call) -> Response:
    return call.project.engine.send(call.request.method, call.request.target, call.request.body)


def forward_with(permission: str, call: Call, dataset: str, table: str = "") -> Response:
    table_id = TableId(call.project.id, dataset, table)
    iam.require_on_data(call.account, call.project, permission, table_id)
    # Of two creations of one table at once, the engine fails the loser with an error of its own and not a 409.
    with call.project.catalog:
        response = forward(call)
    if response.status == 404:
        # The engine reports a missing table where BigQuery reports its missing dataset.
        require_dataset(call.project, dataset)
    if response.status != 200 or (resource := response.json()).get("kind") != "bigquery#table":
        return response
    resource["location"] = call.project.settings.location
    if table and resource["type"] == "TABLE" and "numRows" in resource:
        resource["numRows"] = call.project.engine.count_rows(table_id)
    return Response.of(resource)


def require_dataset(project: Project, dataset: str) -> None:
    if project.engine.find(api_path(project.id, "datasets", dataset)) is None:
        raise not_found(f"Dataset {project.id}:{dataset}")


def find(project: Project, table: TableId) -> Json | None:
    resource = project.engine.find(table_path(table))
    if resource is None:
        require_dataset(project, table.dataset)
    return resource


def drop_expiring(project: Project) -> None:
    """Does now what BigQuery would do when each table's time came."""
    for dataset in project.engine.call("GET", api_path(project.id, "datasets")).get("datasets", []):
        listing = api_path(project.id, "datasets", dataset["datasetReference"]["datasetId"], "tables")
        for table in project.engine.call("GET", listing).get("tables", []):
            if table.get("expirationTime"):
                project.engine.call("DELETE", table_path(TableId.of(table["tableReference"])))
