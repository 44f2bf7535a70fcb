"""The way of one request through the front: authentication, faults, the operation, the log."""

import re
import time
import traceback
from collections.abc import Callable

from . import auth, control, tables
from .cloud import Call, Cloud
from .errors import ApiError, PerimeterError, TokenError, not_found
from .faults import Action, Fault
from .projects import Project
from .routes import route
from .web import HANG_UP, Request, Response

API_PATH = re.compile(r"(?:/upload)?/bigquery/v2/projects/([^/]+)/(.+)")


def answer(cloud: Cloud, request: Request) -> Response:
    return _settled(lambda: _dispatch(cloud, request))


def _settled(work: Callable[[], Response]) -> Response:
    try:
        return work()
    except ApiError as error:
        return error.response()
    except Exception as error:
        traceback.print_exc()
        # Not a 5xx, which a client would retry and so hide.
        return ApiError("standInBug", repr(error)).response()


def _dispatch(cloud: Cloud, request: Request) -> Response:
    if request.path.startswith("/control/"):
        return Response.of(control.handle(cloud, request))
    if (request.method, request.path) == ("POST", "/token"):
        return _token(cloud, request)
    if match := API_PATH.fullmatch(request.path):
        return _api(cloud, request, cloud.project(match[1]), match[2])
    raise not_found(request.path)


def _token(cloud: Cloud, request: Request) -> Response:
    assertion = auth.Assertion.of(cloud, request)
    project = assertion.account.home
    fault = project.faults.take("token")
    response = _with_fault(cloud, project, fault, lambda: auth.issue_token(cloud, assertion))
    return _logged(project, "token", response)


def _api(cloud: Cloud, request: Request, project: Project, rest: str) -> Response:
    op, handler = route(project, request, rest)
    try:
        account = auth.authenticate(cloud, request)
    except ApiError as error:
        return _logged(project, op, error.response())
    if account.is_admin:
        return handler(Call(cloud, request, account, project, fault=None))
    if project.settings.vpc_service_controls:
        return _logged(project, op, PerimeterError().response())
    if request.path.startswith("/upload/") and op != "upload.start":
        with project.lock:
            project.log.uploaded_bytes += len(request.body)
    call = Call(cloud, request, account, project, project.faults.take(op))

    def carry_out() -> Response:
        if call.ordered(Action.EXPIRE_TOKENS):
            auth.authenticate(cloud, request)
        return handler(call)

    return _logged(project, op, _with_fault(cloud, project, call.fault, carry_out))


def _with_fault(cloud: Cloud, project: Project, fault: Fault | None, work: Callable[[], Response]) -> Response:
    """Applies the actions that any operation can have; uploads and jobs apply their own."""
    if fault is None:
        return _settled(work)
    failure = fault.error(TokenError if fault.on == "token" else ApiError).response()
    match fault.do:
        case Action.ERROR:
            return failure
        case Action.RESET:
            return HANG_UP
        case Action.EXPIRE_TOKENS:
            cloud.expire_tokens(project)
        case Action.DROP_STAGING:
            tables.drop_expiring(project)
        case Action.DELAY:
            time.sleep(fault.seconds)
    response = _settled(work)
    return {Action.ERROR_AFTER: failure, Action.LOSE_REPLY: HANG_UP}.get(fault.do, response)


def _logged(project: Project, op: str, response: Response) -> Response:
    with project.lock:
        project.log.requests.append({"op": op, "status": response.status})
    return response
