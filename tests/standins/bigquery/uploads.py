"""Resumable and multipart uploads. The engine gets a file only when it is whole."""

import re
import threading
import uuid
from dataclasses import dataclass, field
from typing import Self

from . import jobs
from .cloud import Call, parse_object
from .errors import ApiError, not_found
from .faults import Action
from .projects import Project
from .web import Json, Request, Response

CHUNK_UNIT = 256 * 1024
CONTENT_RANGE = re.compile(r"bytes (?:(\d+)-(\d+)|\*)/(?:(\d+)|\*)")


@dataclass
class Upload:
    request: Json
    expired: bool
    data: bytearray = field(default_factory=bytearray)
    outcome: Response | None = None
    """The answer to the last byte, which every later request gets too."""
    lock: threading.Lock = field(default_factory=threading.Lock)


@dataclass(frozen=True)
class Chunk:
    start: int
    data: bytes
    total: int | None

    @classmethod
    def of(cls, request: Request) -> Self:
        if (header := request.headers.get("Content-Range")) is None:
            return cls(0, request.body, len(request.body))
        if not (match := CONTENT_RANGE.fullmatch(header)):
            raise ApiError("invalid", "Failed to parse Content-Range header.")
        first, last, total = (None if number is None else int(number) for number in match.groups())
        stated = 0 if first is None or last is None else last - first + 1
        if stated != len(request.body) or (first is not None and not stated):
            raise ApiError(
                "invalid",
                f"Invalid request. There were {len(request.body)} byte(s) in the request body. There should have "
                f"been {stated} byte(s) according to the Content-Range header.",
            )
        return cls(first or 0, request.body, total)

    @property
    def end(self) -> int:
        return self.start + len(self.data)


def op_of_put(project: Project, request: Request) -> str:
    """An empty PUT is a status query, unless the total that it states completes the upload."""
    try:
        chunk = Chunk.of(request)
    except ApiError:
        return "upload.chunk"
    if chunk.data:
        return "upload.finish" if chunk.end == chunk.total else "upload.chunk"
    upload = project.uploads.get(request.query.get("upload_id", ""))
    return "upload.finish" if upload and not upload.outcome and len(upload.data) == chunk.total else "upload.status"


def start(call: Call) -> Response:
    match call.request.query.get("uploadType"):
        case "resumable":
            request, upload_id = parse_object(call.request.body), uuid.uuid4().hex
            jobs.check_request(call, request)
            call.project.uploads[upload_id] = Upload(request, expired=bool(call.ordered(Action.EXPIRE_SESSION)))
            return Response(
                200, headers={"Location": f"{call.request.origin}{call.request.target}&upload_id={upload_id}"}
            )
        case "multipart":
            return _multipart(call)
    raise ApiError("invalid", "uploadType must be resumable or multipart.")


def _multipart(call: Call) -> Response:
    parts = (b"\r\n" + call.request.body).split(f"\r\n--{call.request.headers.get_boundary()}".encode())[1:-1]
    if len(parts) != 2:
        raise ApiError("invalid", "A multipart upload must have two parts: the job, then the data.")
    request, data = (part.partition(b"\r\n\r\n")[2] for part in parts)
    return jobs.created(jobs.create(call, parse_object(request), data))


def put(call: Call) -> Response:
    upload = call.project.uploads.get(call.request.query.get("upload_id", ""))
    if upload is None:
        raise not_found("Upload session")
    with upload.lock:
        upload.expired |= bool(call.ordered(Action.EXPIRE_SESSION))
        if upload.expired:
            raise ApiError("gone", "The upload session is no longer available.", 410)
        if upload.outcome:
            return upload.outcome
        chunk = Chunk.of(call.request)
        _check(upload, chunk)
        partial = call.ordered(Action.PARTIAL)
        # A partial fault holds back at least the last byte, or it would not be one.
        kept = chunk.data[: min(partial.bytes, len(chunk.data) - 1)] if partial else chunk.data
        upload.data += kept[len(upload.data) - chunk.start :]
        if len(upload.data) != chunk.total or partial:
            return Response(308, headers={"Range": f"bytes=0-{len(upload.data) - 1}"} if upload.data else {})
        try:
            upload.outcome = jobs.created(jobs.create(call, upload.request, bytes(upload.data)))
        except ApiError as error:
            upload.outcome = error.response()
        upload.data.clear()
        return upload.outcome


def _check(upload: Upload, chunk: Chunk) -> None:
    stored = len(upload.data)
    if chunk.start > stored:
        problem = f"the upload offset is {chunk.start} byte(s), which exceeds already uploaded size of {stored} byte(s)"
    elif chunk.total is not None and chunk.total < max(stored, chunk.end):
        problem = f"the total size is {chunk.total} byte(s), which is less than has been sent"
    elif chunk.end != chunk.total and len(chunk.data) % CHUNK_UNIT and chunk.end % CHUNK_UNIT:
        # Ending on a boundary is allowed too: it is how the rest of a partly stored chunk is sent.
        problem = f"this chunk of {len(chunk.data)} byte(s) is not the last, so it must be a multiple of {CHUNK_UNIT}"
    elif not chunk.data.startswith(upload.data[chunk.start : chunk.end]):
        # Google keeps the first copy without a word, which would splice two different files.
        problem = f"the bytes from {chunk.start} are being sent again, but they differ from those stored"
    else:
        return
    raise ApiError("invalid", f"Invalid request. According to the Content-Range header, {problem}.")
