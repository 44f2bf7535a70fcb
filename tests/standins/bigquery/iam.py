"""What a caller may do. Every service account holds a project's role, so jobs can run in a second project."""

from .errors import ApiError
from .projects import Account, Project
from .schema import TableId

LEAST_PRIVILEGE_ROLE = frozenset(
    {
        "bigquery.jobs.create",
        "bigquery.datasets.get",
        "bigquery.tables.create",
        "bigquery.tables.get",
        "bigquery.tables.getData",
        "bigquery.tables.updateData",
        "bigquery.tables.delete",
    }
)
# Those that are checked on the dataset even when the call is about a table.
DATASET_PERMISSIONS = ("bigquery.datasets.", "bigquery.tables.create", "bigquery.tables.list")


def _holds(account: Account, project: Project, permission: str) -> bool:
    role = LEAST_PRIVILEGE_ROLE.union(project.settings.allow).difference(project.settings.deny)
    return account.is_admin or permission in role


def require_in_project(account: Account, project: Project, permission: str) -> None:
    if not _holds(account, project, permission):
        raise ApiError(
            "accessDenied",
            f"Access Denied: Project {project.id}: User does not have {permission} permission in project {project.id}.",
        )


def require_on(account: Account, project: Project, permission: str, kind: str, name: str) -> None:
    if not _holds(account, project, permission):
        raise ApiError(
            "accessDenied",
            f"Access Denied: {kind} {name}: Permission {permission} denied on {kind.lower()} {name} "
            "(or it may not exist).",
        )


def require_on_data(account: Account, project: Project, permission: str, table: TableId) -> None:
    if permission.startswith(DATASET_PERMISSIONS):
        require_on(account, project, permission, "Dataset", f"{table.project}:{table.dataset}")
    else:
        require_on(account, project, permission, "Table", str(table))
