"""jobs.query and jobs.getQueryResults."""

from . import jobs
from .cloud import Call, parse_object
from .errors import ApiError
from .web import Json, Response

JOB_KEYS = ("labels", "dryRun")
QUERY_KEYS = ("query", "useLegacySql", "defaultDataset", "parameterMode", "queryParameters", "maximumBytesBilled")
# These calls rename the retryable reasons of a failed job, and answer 400.
JOB_REASONS = {
    "backendError": "jobBackendError",
    "internalError": "jobInternalError",
    "rateLimitExceeded": "jobRateLimitExceeded",
}


def query(call: Call) -> Response:
    body = parse_object(call.request.body)
    configuration = {key: body[key] for key in JOB_KEYS if key in body}
    configuration["query"] = {key: body[key] for key in QUERY_KEYS if key in body}
    job = jobs.create(call, {"jobReference": {"location": body.get("location")}, "configuration": configuration})
    options = {"maxResults": str(body["maxResults"])} if "maxResults" in body else {}
    if body.get("formatOptions", {}).get("useInt64Timestamp"):
        options["formatOptions.useInt64Timestamp"] = "true"
    if call.account.is_admin:
        job.ended.wait()
    return _results(call, job, job.looks_done(), options, "bigquery#queryResponse")


def get_results(call: Call, job: str) -> Response:
    found = jobs.find(call, job)
    if found.kind != "query":
        raise ApiError("invalid", f"Job {found.name} is not a query job")
    return _results(call, found, found.poll(call.account), call.request.query, "bigquery#getQueryResultsResponse")


def _results(call: Call, job: jobs.Job, done: bool, options: dict[str, str], kind: str) -> Response:
    heading: Json = {"kind": kind, "jobReference": job.reference, "jobComplete": done}
    if not done:
        return Response.of(heading)
    if job.error:
        raise ApiError(JOB_REASONS.get(job.error.reason, job.error.reason), job.error.message)
    if not call.account.is_admin:
        most = call.project.settings.page_rows
        options = options | {"maxResults": str(min(int(options.get("maxResults", most)), most))}
    return Response.of(job.engine.results(job.run, options) | heading)
