"""Table references and field types, as the REST API spells them."""

from typing import NamedTuple, Self

from .web import Json

LEGACY_TYPES = {"INTEGER": "INT64", "FLOAT": "FLOAT64", "BOOLEAN": "BOOL", "RECORD": "STRUCT"}


class TableId(NamedTuple):
    project: str
    dataset: str
    table: str

    @classmethod
    def of(cls, reference: Json) -> Self:
        return cls(reference["projectId"], reference["datasetId"], reference["tableId"])

    def __str__(self) -> str:
        return f"{self.project}:{self.dataset}.{self.table}"


def standard_type(field: Json) -> str:
    """The field's type by its GoogleSQL name; the API also takes the legacy names."""
    name: str = field["type"].upper()
    return LEGACY_TYPES.get(name, name)


def fields_of(resource: Json | None) -> list[Json]:
    """The fields of a table or a load configuration; none if it has no schema."""
    fields: list[Json] = (resource or {}).get("schema", {}).get("fields", [])
    return fields
