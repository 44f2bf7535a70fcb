"""GoogleSQL parsing and analysis by zetasql, a WebAssembly build of Google's own analyzer."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import wasmtime
from zetasql import types as zeta
from zetasql.api import Parser, TypeFactory
from zetasql.core import wasm_client
from zetasql.core.exceptions import ServerError
from zetasql.core.local_service import ZetaSqlLocalService

from . import places
from .schema import standard_type
from .web import Json

# A table's name as written: one segment for `p.d.t`, three for p.d.t.
Name = tuple[str, ...]
# Column names with their zetasql types.
Columns = list[tuple[str, Any]]


class InvalidSqlError(Exception):
    """zetasql refused the text; the message is its own."""


@dataclass(frozen=True)
class Statement:
    sql: str
    kind: str
    """The parser's name for it, such as Query, Merge, Begin or CreateTable."""
    target: Name | None
    """The table that it changes, creates or drops."""
    where: str
    temporary: bool
    replaces: bool


def columns_of(fields: list[Json]) -> Columns:
    return [(field["name"], _field_type(field)) for field in fields]


def _field_type(field: Json) -> Any:
    name = standard_type(field)
    element = TypeFactory.create_struct_type(columns_of(field["fields"])) if name == "STRUCT" else _scalar(name)
    return TypeFactory.create_array_type(element) if field.get("mode") == "REPEATED" else element


def _parameter_type(declared: Json) -> Any:
    match declared["type"]:
        case "ARRAY":
            return TypeFactory.create_array_type(_parameter_type(declared["arrayType"]))
        case "STRUCT":
            members = [(member["name"], _parameter_type(member["type"])) for member in declared["structTypes"]]
            return TypeFactory.create_struct_type(members)
    return _scalar(standard_type(declared))


def _scalar(name: str) -> Any:
    return TypeFactory.create_simple_type(zeta.TypeKind["TYPE_DOUBLE" if name == "FLOAT64" else f"TYPE_{name}"])


def _catalog(name: str, tables: dict[Name, Columns]) -> Any:
    catalog = zeta.SimpleCatalog(name=name, table=[], catalog=[])
    nested: dict[str, dict[Name, Columns]] = {}
    for path, columns in tables.items():
        if len(path) > 1:
            nested.setdefault(path[0], {})[path[1:]] = columns
        else:
            typed = [zeta.SimpleColumn(name=column, type=kind, is_writable_column=True) for column, kind in columns]
            catalog.table.append(zeta.SimpleTable(name=path[0], column=typed))
    catalog.catalog.extend(_catalog(head, inner) for head, inner in nested.items())
    return catalog


def _statement(node: Any, script: bytes) -> Statement:
    def text(part: Any) -> str:
        return script[part.parse_location_range.start : part.parse_location_range.end].decode() if part else ""

    path = getattr(node, "target_path", None) or getattr(node, "name", None) or getattr(node, "path", None)
    return Statement(
        sql=text(node),
        kind=type(node).__name__.removeprefix("AST").removesuffix("Statement"),
        target=tuple(part.id_string for part in path.names) if hasattr(path, "names") and path else None,
        where=text(getattr(node, "where", None)),
        temporary=getattr(getattr(node, "scope", None), "name", "") == "TEMPORARY",
        replaces=bool(getattr(node, "is_or_replace", False)),
    )


def _cached_config() -> wasmtime.Config:
    config = wasmtime.Config()
    config.cache = str(places.WASMTIME_CONFIG)
    return config


class Analyzer:
    def __init__(self) -> None:
        # zetasql has no setting for wasmtime's cache, without which every start compiles for half a minute.
        wasm_client.Config = _cached_config
        self._service = ZetaSqlLocalService.get_instance()
        self._lock = threading.Lock()
        self._language = zeta.LanguageOptions.maximum_features()
        self._language.product_mode = zeta.ProductMode.PRODUCT_EXTERNAL
        self._language.reserved_keywords = ["QUALIFY"]
        self._language.enabled_language_features.remove(zeta.LanguageFeature.FEATURE_JSON_TYPE_COMPARISON)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """There is one WebAssembly instance, and it is not re-entrant."""
        with self._lock:
            try:
                yield
            except ServerError as error:
                raise InvalidSqlError(error.message) from error

    def split(self, script: str) -> list[Statement]:
        with self._turn():
            parsed = Parser(self._language).parse_script(script)
        return [_statement(node, script.encode()) for node in parsed.statement_list_node.statement_list]

    def table_names(self, statement: Statement) -> list[Name]:
        """The tables that must exist for the statement to be analyzed."""
        with self._turn():
            found = self._service.extract_table_names_from_statement(
                sql_statement=statement.sql, options=self._language
            )
        return [tuple(name.table_name_segment) for name in found.table_name]

    def analyze(self, statement: Statement, tables: dict[Name, Columns], parameters: list[Json]) -> Columns:
        """Raises InvalidSqlError, or returns the columns of the table that the statement creates, if any."""
        catalog = _catalog("root", tables)
        catalog.builtin_function_options = zeta.ZetaSQLBuiltinFunctionOptions(language_options=self._language)
        options = zeta.AnalyzerOptions(language_options=self._language)
        options.system_variables = [zeta.AnalyzerOptions.SystemVariable(name_path=["row_count"], type=_scalar("INT64"))]
        for parameter in parameters:
            kind = _parameter_type(parameter["parameterType"])
            if name := parameter.get("name"):
                options.query_parameters.append(zeta.AnalyzerOptions.QueryParameter(name=name, type=kind))
            else:
                options.parameter_mode = zeta.ParameterMode.PARAMETER_POSITIONAL
                options.positional_query_parameters.append(kind)
        with self._turn():
            analyzed = self._service.analyze(sql_statement=statement.sql, options=options, simple_catalog=catalog)
        created = getattr(analyzed.resolved_statement, "column_definition_list", [])
        return [(column.name, column.type) for column in created]
