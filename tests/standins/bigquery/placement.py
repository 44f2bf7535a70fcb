"""Where a job runs, which the tables that it touches decide unless it says so itself."""

from dataclasses import dataclass

from . import iam, tables
from .cloud import Call
from .errors import not_found
from .projects import Project
from .schema import TableId
from .web import Json


@dataclass
class Placement:
    call: Call
    stated: str | None
    data: Project | None = None
    """The project of the tables seen so far, which need not be the job's."""

    @property
    def location(self) -> str:
        return self.stated or (self.data.settings.location if self.data else "US")

    def touch(self, table: TableId, *permissions: str) -> Project:
        """Checks that the job can reach the table and may use it so, and returns the table's project."""
        project = self.call.cloud.project(table.project)
        self.data = self.data or project
        if self.location.lower() != project.settings.location.lower():
            raise not_found(f"Dataset {table.project}:{table.dataset} was not found in location {self.location}")
        for permission in permissions:
            iam.require_on_data(self.call.account, project, permission, table)
        return project

    def read(self, table: TableId) -> Json:
        resource = tables.find(self.touch(table, "bigquery.tables.getData"), table)
        if resource is None:
            raise not_found(f"Table {table} was not found in location {self.location}")
        return resource

    def write(self, job: Json) -> TableId:
        """Checks the `destinationTable` of a load or query configuration."""
        table = TableId.of(job["destinationTable"])
        self.touch(table, "bigquery.tables.updateData")
        if job.get("createDisposition") != "CREATE_NEVER":
            self.touch(table, "bigquery.tables.create")
        if job.get("writeDisposition") == "WRITE_TRUNCATE" or job.get("schemaUpdateOptions"):
            self.touch(table, "bigquery.tables.update")
        return table
