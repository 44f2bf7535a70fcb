"""What BigQuery demands of an Avro file."""

import io
from datetime import date, datetime
from typing import Any

import fastavro

from .errors import ApiError
from .schema import standard_type
from .web import Json

BLOCK_LIMIT = 16_000_000
PARTITION_LIMIT = 4000
PLAIN_TYPES = {
    "boolean": "BOOL",
    "int": "INT64",
    "long": "INT64",
    "float": "FLOAT64",
    "double": "FLOAT64",
    "bytes": "BYTES",
    "fixed": "BYTES",
    "string": "STRING",
    "enum": "STRING",
    "record": "STRUCT",
    "map": "STRUCT",
}
LOGICAL_TYPES = {
    "date": "DATE",
    "time-millis": "TIME",
    "time-micros": "TIME",
    "timestamp-millis": "TIMESTAMP",
    "timestamp-micros": "TIMESTAMP",
    "local-timestamp-millis": "DATETIME",
    "local-timestamp-micros": "DATETIME",
}
# Column types that an Avro type can fill besides its own.
ALSO_FILLS = {"STRING": {"JSON", "GEOGRAPHY"}, "NUMERIC": {"BIGNUMERIC"}}
PARTITION_FORMATS = {"HOUR": "%Y%m%d%H", "DAY": "%Y%m%d", "MONTH": "%Y%m", "YEAR": "%Y"}


def _unreadable(why: str) -> ApiError:
    return ApiError("invalid", f"Error while reading data, error message: {why}")


def _column_type(avro: Any, logical: bool) -> str:
    match avro:
        case list():
            return _column_type(next((branch for branch in avro if branch != "null"), "long"), logical)
        case {"logicalType": "decimal"}:
            return "NUMERIC"
        case {"logicalType": name} if logical and name in LOGICAL_TYPES:
            return LOGICAL_TYPES[name]
        case {"sqlType": "JSON"}:
            return "JSON"
        case {"type": "array", "items": inner} | {"type": inner}:
            return _column_type(inner, logical)
    # Any other name refers to a record defined earlier.
    return PLAIN_TYPES.get(avro, "STRUCT")


class AvroFile:
    def __init__(self, data: bytes) -> None:
        self._data = data
        try:
            blocks: Any = fastavro.block_reader(io.BytesIO(data))
            sizes = [(block.num_records, len(block.bytes_.getvalue())) for block in blocks]
        except Exception as error:
            # Each codec has exceptions of its own.
            raise _unreadable(f"The Apache Avro library failed to read data: {error}") from error
        self._schema: Any = blocks.writer_schema
        self._rows = sum(rows for rows, _ in sizes)
        # Google doesn't say whether the limit is on the stored or the decompressed size; this takes the stricter.
        if (largest := max((size for _, size in sizes), default=0)) > BLOCK_LIMIT:
            raise _unreadable(f"Avro data block of {largest} bytes is larger than the maximum of {BLOCK_LIMIT}.")

    def fields(self, load: Json) -> list[Json]:
        """The table schema that BigQuery would infer."""
        logical = bool(load.get("useAvroLogicalTypes"))
        return [
            {"name": field["name"], "type": _column_type(field["type"], logical)} for field in self._schema["fields"]
        ]

    def check_fills(self, load: Json, declared: list[Json]) -> None:
        wanted = {field["name"].lower(): standard_type(field) for field in declared}
        for field in self.fields(load):
            name, found = field["name"], field["type"]
            column = wanted.get(name.lower(), found)
            if column != found and column not in ALSO_FILLS.get(found, ()):
                raise _unreadable(
                    f"Field {name} has incompatible types. Configured schema: {column}; Avro file: {found}."
                )

    def check_partitions(self, partitioning: Json) -> None:
        column = partitioning.get("field", "").lower()
        wanted = [field for field in self._schema["fields"] if field["name"].lower() == column]
        if self._rows <= PARTITION_LIMIT or not wanted:
            return
        rows: Any = fastavro.reader(io.BytesIO(self._data), self._schema | {"fields": wanted})
        moments: set[date | datetime | None] = {row[wanted[0]["name"]] for row in rows}
        form = PARTITION_FORMATS[partitioning.get("type", "DAY")]
        if (count := len({moment and moment.strftime(form) for moment in moments})) > PARTITION_LIMIT:
            raise ApiError(
                "resourcesExceeded",
                f"Too many partitions produced by query, allowed {PARTITION_LIMIT}, query produces at least {count} "
                "partitions",
            )
