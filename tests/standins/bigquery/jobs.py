"""Jobs: their ids, labels, owners, locations and states. The engine does the work under an id of its own."""

import re
import threading
import time
import traceback
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field

from . import iam, loads, sql
from .cloud import Call, parse_object
from .engine import Engine
from .errors import ApiError, not_found
from .faults import Action
from .placement import Placement
from .projects import Account
from .web import Json, Response

JOB_ID = re.compile(r"[A-Za-z0-9_-]{1,1024}")
LABEL_KEY = re.compile(r"[a-z][a-z0-9_-]{0,62}")
LABEL_VALUE = re.compile(r"[a-z0-9_-]{0,63}")
LABEL_LIMIT = 64
# A request waits this long for the engine, so that `job_polls` alone decides what a small job's polls see.
PATIENCE_SECONDS = 10


@dataclass
class Job:
    reference: Json
    configuration: Json
    owner: Account
    engine: Engine
    polls_left: int
    created: str = field(default_factory=lambda: str(time.time_ns() // 1_000_000))
    ended: threading.Event = field(default_factory=threading.Event)
    run: Json = field(default_factory=dict)
    """The engine's job, once it has ended."""
    error: ApiError | None = None

    @property
    def name(self) -> str:
        return "{projectId}:{location}.{jobId}".format_map(self.reference)

    @property
    def kind(self) -> str:
        return "load" if "load" in self.configuration else "query"

    def looks_done(self) -> bool:
        return self.polls_left == 0 and self.ended.is_set()

    def poll(self, account: Account) -> bool:
        """Whether this poll sees the job done."""
        if self.polls_left > 0 and not account.is_admin:
            self.polls_left = max(self.polls_left - 1, 0)
            return False
        return self.ended.wait(PATIENCE_SECONDS)

    def resource(self, done: bool) -> Json:
        configuration = self.configuration | {"jobType": self.kind.upper()}
        status: Json = {"state": "DONE" if done else "RUNNING"}
        statistics = {"creationTime": self.created, "startTime": self.created}
        if done and self.error:
            status |= {"errorResult": self.error.result(), "errors": [self.error.result()]}
            statistics["endTime"] = self.created
        elif done:
            configuration, statistics = self.run["configuration"], self.run["statistics"] | statistics
        return {
            "kind": "bigquery#job",
            "id": self.name,
            "jobReference": self.reference,
            "user_email": self.owner.email,
            "configuration": configuration,
            "status": status,
            "statistics": statistics,
        }

    def execute(self, check: Callable[[], None] | None, data: bytes | None) -> None:
        try:
            if check:
                check()
            self.run = self.engine.run_job(self.reference["projectId"], self.configuration, data)
            if failure := self.run["status"].get("errorResult"):
                message = failure["message"].replace("in location US", f"in location {self.reference['location']}")
                self.error = ApiError(failure["reason"], message)
        except ApiError as error:
            self.error = error
        except Exception as error:
            traceback.print_exc()
            self.error = ApiError("standInBug", repr(error))
        self.ended.set()


def check_request(call: Call, request: Json) -> None:
    """What can be refused before any data has come."""
    iam.require_in_project(call.account, call.project, "bigquery.jobs.create")
    job_id = request.get("jobReference", {}).get("jobId")
    if job_id is not None and not JOB_ID.fullmatch(job_id):
        raise ApiError(
            "invalid",
            f'Invalid job ID "{job_id}". Job IDs must be alphanumeric (plus underscores and dashes) and must be at '
            "most 1024 characters long.",
        )
    configuration = request.get("configuration", {})
    if ("load" in configuration) == ("query" in configuration):
        raise ApiError("invalid", "The stand-in needs a job configuration with exactly one of load and query.")
    if configuration.get("dryRun"):
        raise ApiError("notImplemented", "The stand-in has no dry runs.")
    labels = configuration.get("labels", {})
    if len(labels) > LABEL_LIMIT:
        raise ApiError("invalid", f"A job can have at most {LABEL_LIMIT} labels.")
    for key, value in labels.items():
        if not LABEL_KEY.fullmatch(key):
            raise ApiError("invalid", f'Label key "{key}" has invalid characters or length.')
        if not (isinstance(value, str) and LABEL_VALUE.fullmatch(value)):
            raise ApiError("invalid", f'Label value "{value}" has invalid characters or length.')


def create(call: Call, request: Json, data: bytes | None = None) -> Job:
    """Starts a job. Its effect comes at once, however long it goes on looking RUNNING."""
    check_request(call, request)
    given, configuration = request.get("jobReference", {}), request["configuration"]
    placement = Placement(call, given.get("location"))
    polls = 0 if call.account.is_admin else call.project.settings.job_polls
    refusal, check = None, None
    if "load" in configuration:
        check = loads.admit(placement, configuration["load"], data)
    elif call.account.is_admin:
        placement.data = call.project
    else:
        try:
            sql.check(placement, configuration["query"])
        except ApiError as error:
            # A query that can't be planned is a job all the same, born failed, and it uses up its id.
            refusal, polls = error, 0
    if not refusal and (fault := call.ordered(Action.FAIL_JOB)):
        refusal = fault.error()

    job_id = given.get("jobId") or f"job_{uuid.uuid4().hex}"
    reference = {"projectId": call.project.id, "jobId": job_id, "location": placement.location}
    job = Job(reference, configuration, call.account, (placement.data or call.project).engine, polls, error=refusal)
    with call.project.lock:
        if call.project.jobs.setdefault((placement.location.lower(), job_id), job) is not job:
            raise ApiError("duplicate", f"Already Exists: Job {job.name}")
    if refusal:
        job.ended.set()
    else:
        threading.Thread(target=job.execute, args=(check, data), daemon=True).start()
        job.ended.wait(PATIENCE_SECONDS)
    return job


def created(job: Job) -> Response:
    return Response.of(job.resource(job.looks_done()))


def find(call: Call, job_id: str) -> Job:
    location = call.request.query.get("location")
    places = [location] if location else ["US", "EU"]
    if call.account.is_admin:
        places.append(call.project.settings.location)
    for place in places:
        if job := call.project.jobs.get((place.lower(), job_id)):
            permission = "bigquery.jobs.create" if job.owner is call.account else "bigquery.jobs.get"
            iam.require_on(call.account, call.project, permission, "Job", job.name)
            return job
    raise not_found(f"Job {call.project.id}:{f'{location}.' if location else ''}{job_id}")


def insert(call: Call) -> Response:
    return created(create(call, parse_object(call.request.body)))


def get(call: Call, job: str) -> Response:
    found = find(call, job)
    return Response.of(found.resource(found.poll(call.account)))
