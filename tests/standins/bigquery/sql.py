"""The rules of a query job that the engine lacks: valid GoogleSQL, and permission for each statement."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from .analyzer import Columns, InvalidSqlError, Name, Statement, columns_of
from .errors import ApiError
from .placement import Placement
from .schema import TableId, fields_of
from .web import Json

TEXT_LIMIT = 1024 * 1024
DML = {"Insert", "Update", "Delete", "Merge", "Truncate"}
DDL_PERMISSIONS = {
    "CreateTable": "bigquery.tables.create",
    "CreateView": "bigquery.tables.create",
    "AlterTable": "bigquery.tables.update",
    "Drop": "bigquery.tables.delete",
}
# zetasql analyzes single statements, so variables and control flow would go through unchecked.
ANALYZED = {"Query", "Assert", "Begin", "Commit", "Rollback", *DML, *DDL_PERMISSIONS}


def check(placement: Placement, query: Json) -> None:
    """Raises the error that fails the job. BigQuery would run a script up to its bad statement; this runs none."""
    if query.get("useLegacySql", True):
        raise ApiError("invalidQuery", "useLegacySql defaults to true, and the stand-in speaks only GoogleSQL.")
    if len(query.get("query", "")) > TEXT_LIMIT:
        raise ApiError("invalid", "The query is too large. The maximum standard SQL query length is 1024.00K.")
    if "destinationTable" in query:
        placement.write(query)
    _Script(placement, query).check()


class _Script:
    def __init__(self, placement: Placement, query: Json) -> None:
        self._placement = placement
        self._query = query
        self._analyzer = placement.call.cloud.analyzer
        self._log = placement.call.project.log.statements
        self._tables: dict[Name, Columns] = {}
        self._temporary: set[Name] = set()
        self._filter_columns: dict[Name, str] = {}
        self._in_transaction = False

    def check(self) -> None:
        text = self._query.get("query", "")
        with self._logging_refusal(text):
            statements = self._analyzer.split(text)
            if not statements:
                raise InvalidSqlError("Syntax error: Unexpected end of script")
        for statement in statements:
            with self._logging_refusal(statement.sql):
                self._check_statement(statement)
            self._log.append({"sql": statement.sql, "valid": True, "error": None})

    @contextmanager
    def _logging_refusal(self, sql: str) -> Iterator[None]:
        """A missing table or permission says nothing of the SQL, so that statement is not logged at all."""
        try:
            yield
        except InvalidSqlError as error:
            self._log.append({"sql": sql, "valid": False, "error": str(error)})
            raise ApiError("invalidQuery", str(error)) from error

    def _check_statement(self, statement: Statement) -> None:
        if statement.kind not in ANALYZED:
            raise InvalidSqlError(f"The stand-in can't analyze a statement of kind {statement.kind}.")
        self._follow_transaction(statement)
        if statement.target and statement.temporary:
            self._temporary.add(statement.target)
        if statement.target and statement.target not in self._temporary:
            self._check_target(statement, self._table_id(statement.target))
        for name in self._analyzer.table_names(statement):
            if name not in self._tables:
                self._learn(name)
        created = self._analyzer.analyze(statement, self._tables, self._query.get("queryParameters", []))
        if created and statement.target:
            self._tables[statement.target] = created
        self._check_partition_filter(statement)

    def _follow_transaction(self, statement: Statement) -> None:
        if statement.kind == "Begin" and self._in_transaction:
            raise InvalidSqlError("Nested transactions are not supported.")
        if statement.kind in ("Commit", "Rollback") and not self._in_transaction:
            raise InvalidSqlError(f"{statement.kind.upper()} TRANSACTION can only be used inside a transaction.")
        if statement.kind in ("Begin", "Commit", "Rollback"):
            self._in_transaction = statement.kind == "Begin"

    def _check_target(self, statement: Statement, table: TableId) -> None:
        if statement.kind in DML:
            self._placement.touch(table, "bigquery.tables.updateData")
            return
        if self._in_transaction:
            raise InvalidSqlError("DDL statements on permanent tables are not supported in a transaction.")
        self._placement.touch(table, DDL_PERMISSIONS[statement.kind])
        if statement.replaces:
            self._placement.touch(table, "bigquery.tables.update")

    def _table_id(self, name: Name) -> TableId:
        default = self._query.get("defaultDataset", {})
        # From the right, since a domain-scoped project has dots of its own.
        written = ".".join(name).rsplit(".", 2)
        defaults = [default.get("projectId", self._placement.call.project.id), default.get("datasetId")]
        project, dataset, table = defaults[: 3 - len(written)] + written
        if dataset is None:
            raise InvalidSqlError(f'Table "{table}" must be qualified with a dataset (e.g. dataset.table).')
        return TableId(project, dataset, table)

    def _learn(self, name: Name) -> None:
        table = self._placement.read(self._table_id(name))
        self._tables[name] = columns_of(fields_of(table))
        if table.get("requirePartitionFilter") and (column := table.get("timePartitioning", {}).get("field")):
            self._filter_columns[name] = column

    def _check_partition_filter(self, statement: Statement) -> None:
        """The engine demands the filter on tables that are read, but not on the target of an UPDATE or DELETE."""
        if statement.kind not in ("Update", "Delete") or statement.target not in self._filter_columns:
            return
        column = self._filter_columns[statement.target]
        if not re.search(rf"\b{re.escape(column)}\b", statement.where, re.IGNORECASE):
            raise InvalidSqlError(
                f"Cannot query over table '{'.'.join(statement.target)}' without a filter over column(s) '{column}' "
                "that can be used for partition elimination"
            )
