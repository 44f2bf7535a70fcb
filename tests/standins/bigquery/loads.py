"""The rules of a load job that the engine lacks."""

from collections.abc import Callable

from . import tables
from .avro import AvroFile
from .errors import ApiError, not_found
from .placement import Placement
from .projects import Project
from .schema import TableId, fields_of, standard_type
from .web import Json


def admit(placement: Placement, load: Json, data: bytes | None) -> Callable[[], None]:
    """Makes the checks that refuse the request, and returns those that fail the job."""
    if data is None:
        raise ApiError("notImplemented", "The stand-in loads uploads only; it has no Cloud Storage.")
    if not {"projectId", "datasetId", "tableId"} <= set(load.get("destinationTable", {})):
        raise ApiError("required", "Required parameter is missing: destinationTable")
    if load.get("sourceFormat") == "PARQUET" and any(standard_type(field) == "JSON" for field in fields_of(load)):
        raise ApiError("invalid", "Unsupported field type: JSON")
    table = placement.write(load)
    return lambda: _check(placement.touch(table), table, load, data)


def _check(project: Project, table: TableId, load: Json, data: bytes) -> None:
    _spend_quota(project, table)
    existing = tables.find(project, table)
    if existing is None and load.get("createDisposition") == "CREATE_NEVER":
        raise not_found(f"Table {table}")
    kept = [] if load.get("writeDisposition") == "WRITE_TRUNCATE" else fields_of(existing)
    declared = fields_of(load)
    _check_matches(table, declared, kept)
    match load.get("sourceFormat"):
        case "AVRO":
            file = AvroFile(data)
            file.check_fills(load, declared or kept)
            file.check_partitions((existing or load).get("timePartitioning", {}))
        case "PARQUET" if not declared:
            # Parquet's JSON type is inferred as BYTES.
            _check_matches(table, [field | {"type": "BYTES"} for field in kept if field["type"] == "JSON"], kept)


def _spend_quota(project: Project, table: TableId) -> None:
    """Failed loads count, and the count follows the table's name through a drop."""
    with project.lock:
        if project.loads[table] >= project.settings.load_quota:
            raise ApiError(
                "quotaExceeded",
                "Quota exceeded: Your table exceeded quota for imports or query appends per table. For more "
                "information, see https://cloud.google.com/bigquery/docs/troubleshoot-quotas",
            )
        project.loads[table] += 1


def _check_matches(table: TableId, declared: list[Json], kept: list[Json]) -> None:
    """The engine would cast instead."""
    columns = {column["name"].lower(): column for column in kept}
    for field in declared:
        column = columns.get(field["name"].lower(), field)
        if standard_type(column) != standard_type(field):
            change = f"type from {column['type']} to {field['type']}"
        elif column.get("mode") == "REQUIRED" != field.get("mode"):
            change = "mode from REQUIRED to NULLABLE"
        else:
            continue
        raise ApiError(
            "invalid", f"Provided Schema does not match Table {table}. Field {field['name']} has changed {change}"
        )
