"""local-bigquery child processes, and the front's client for them."""

import json
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import quote, urlencode, urlsplit

from . import places
from .errors import ApiError
from .schema import TableId
from .web import Json, Response

# Each call to an engine scans the catalogs of all its projects, and takes three times as long once it has 30.
PROJECTS_PER_ENGINE = 16
POLL_SECONDS = 0.2


def api_path(project: str, *rest: str) -> str:
    return "/bigquery/v2/projects/" + "/".join(quote(part, safe="") for part in (project, *rest))


def table_path(table: TableId) -> str:
    return api_path(table.project, "datasets", table.dataset, "tables", table.table)


class Engine:
    def __init__(self, data: Path) -> None:
        # Nothing is inherited, so that no Google credential or setting of the machine reaches the engine.
        environment = {"HOME": places.ENGINE_HOME, "PYTHONPATH": places.STANDINS, "DATA_DIR": data}
        # Binding here and handing the socket over leaves no moment at which another process could take the port.
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self._port = listener.getsockname()[1]
            self._process = subprocess.Popen(
                [sys.executable, "-m", "bigquery.engine_main", str(listener.fileno())],
                pass_fds=[listener.fileno()],
                stdin=subprocess.PIPE,
                cwd=data.parent,
                env=environment,
            )

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()

    def send(self, method: str, target: str, body: bytes = b"") -> Response:
        with closing(HTTPConnection("127.0.0.1", self._port)) as connection:
            connection.request(method, target, body, {"Content-Type": "application/json"})
            reply = connection.getresponse()
            location = reply.getheader("Location")
            return Response(reply.status, reply.read(), {"Location": location} if location else {})

    def call(self, method: str, target: str, body: Json | None = None) -> Json:
        """Raises the engine's refusal as an ApiError."""
        response = _accepted(self.send(method, target, b"" if body is None else json.dumps(body).encode()))
        return response.json() if response.body else {}

    def find(self, path: str) -> Json | None:
        response = self.send("GET", path)
        return None if response.status == 404 else _accepted(response).json()

    def count_rows(self, table: TableId) -> str:
        """The engine's own `numRows` is an estimate that ignores deletions."""
        return str(self.call("GET", f"{table_path(table)}/data?maxResults=0")["totalRows"])

    def run_job(self, project: str, configuration: Json, data: bytes | None) -> Json:
        """Runs a job to its end, under an id of the engine's choosing."""
        jobs, request = api_path(project, "jobs"), {"configuration": configuration}
        if data is None:
            job = self.call("POST", jobs, request)
        else:
            started = _accepted(self.send("POST", f"/upload{jobs}?uploadType=resumable", json.dumps(request).encode()))
            session = urlsplit(started.headers["Location"])
            job = _accepted(self.send("PUT", f"{session.path}?{session.query}", data)).json()
        while job["status"]["state"] != "DONE":
            time.sleep(POLL_SECONDS)
            job = self.call("GET", api_path(project, "jobs", job["jobReference"]["jobId"]))
        return job

    def results(self, job: Json, options: dict[str, str]) -> Json:
        reference = job["jobReference"]
        return self.call(
            "GET", f"{api_path(reference['projectId'], 'queries', reference['jobId'])}?{urlencode(options)}"
        )


def _accepted(response: Response) -> Response:
    if response.status >= 400:
        raise ApiError.of(response)
    return response


class Engines:
    """Gives each project an engine, starting another when the last is full."""

    def __init__(self, data: Path) -> None:
        self._data = data
        self._lock = threading.Lock()
        self._running = [Engine(data / "0")]
        self._assigned = 0

    def wait_until_ready(self) -> None:
        self._running[0].call("GET", "/bigquery/v2/projects")

    def assign(self) -> Engine:
        with self._lock:
            if self._assigned == len(self._running) * PROJECTS_PER_ENGINE:
                self._running.append(Engine(self._data / str(len(self._running))))
            self._assigned += 1
            return self._running[-1]

    def stop(self) -> None:
        for engine in self._running:
            engine.stop()
