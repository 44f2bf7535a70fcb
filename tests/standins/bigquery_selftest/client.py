"""A bare BigQuery client that can also do things wrongly."""

import base64
import io
import json
import time
from contextlib import closing
from http.client import HTTPConnection
from typing import Any
from urllib.parse import urlencode, urlsplit

import fastavro
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from bigquery.auth import AUDIENCE, GRANT_TYPE, SCOPE_PREFIX
from bigquery.web import HANG_UP, Json, Response

LOCATION = "europe-west3"
FIELDS = [{"name": "id", "type": "INT64"}, {"name": "time", "type": "DATETIME"}, {"name": "props", "type": "JSON"}]
AVRO_FIELDS = [
    {"name": "id", "type": "long"},
    {"name": "time", "type": ["null", {"type": "long", "logicalType": "local-timestamp-micros"}]},
    {"name": "props", "type": ["null", "string"]},
]


def avro(rows: list[tuple[int, int, str | None]], codec: str = "zstandard") -> bytes:
    """Each row is an id, a day since 1970 and JSON text."""
    file = io.BytesIO()
    records = [{"id": key, "time": day * 86_400_000_000, "props": props} for key, day, props in rows]
    fastavro.writer(file, {"type": "record", "name": "row", "fields": AVRO_FIELDS}, records, codec)
    return file.getvalue()


def send(method: str, url: str, body: bytes | Json = b"", headers: dict[str, str] | None = None) -> Response:
    parts = urlsplit(url)
    with closing(HTTPConnection(parts.netloc, timeout=120)) as connection:
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        connection.request(method, f"{parts.path}?{parts.query}", data, headers or {})
        try:
            reply = connection.getresponse()
        except ConnectionError:
            return HANG_UP
        return Response(reply.status, reply.read(), dict(reply.getheaders()))


def _encode(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


class Client:
    """A fresh project with an empty table `t`, and a signed-in service account."""

    def __init__(self, url: str) -> None:
        made = send("POST", f"{url}/control/projects").json()
        self.url, self.project, self.key, self.admin = url, made["project"], made["key"], made["admin_token"]
        self.sign_in()
        self.create_table("t", timePartitioning={"type": "DAY", "field": "time"})

    def control(self, method: str, path: str = "", **body: Any) -> Json:
        response = send(method, f"{self.url}/control/projects/{self.project}{path}", body)
        assert response.status == 200, response
        return response.json()

    def fault(self, on: str, do: str, **details: Any) -> None:
        self.control("POST", "/faults", on=on, do=do, **details)

    def sign_in(self, **wrong: Any) -> Json:
        now = int(time.time())
        claims = {"iss": self.key["client_email"], "aud": AUDIENCE, "iat": now, "exp": now + 3600}
        claims |= {"scope": f"{SCOPE_PREFIX}bigquery", **wrong}
        signed = ".".join(_encode(json.dumps(part).encode()) for part in ({"alg": "RS256"}, claims))
        key = serialization.load_pem_private_key(self.key["private_key"].encode(), None)
        assert isinstance(key, rsa.RSAPrivateKey)
        assertion = f"{signed}.{_encode(key.sign(signed.encode(), padding.PKCS1v15(), hashes.SHA256()))}"
        form = urlencode({"grant_type": GRANT_TYPE, "assertion": assertion}).encode()
        reply = send("POST", self.key["token_uri"], form, {"Content-Type": "application/x-www-form-urlencoded"}).json()
        self.authorization = {"Authorization": f"Bearer {reply.get('access_token')}"}
        return reply

    def api(self, method: str, path: str, body: bytes | Json = b"", prefix: str = "") -> Response:
        return send(method, f"{self.url}{prefix}/bigquery/v2/projects/{self.project}/{path}", body, self.authorization)

    def reference(self, table: str) -> Json:
        return {"projectId": self.project, "datasetId": "sensorswave", "tableId": table}

    def create_table(self, table: str, **more: Any) -> None:
        body = {"tableReference": self.reference(table), "schema": {"fields": FIELDS}, **more}
        assert (response := self.api("POST", "datasets/sensorswave/tables", body)).status == 200, response

    def table(self, table: str = "t") -> Response:
        return self.api("GET", f"datasets/sensorswave/tables/{table}")

    def start_upload(self, job_id: str, table: str = "t", **changes: Any) -> str:
        load: Json = {"destinationTable": self.reference(table), "schema": {"fields": FIELDS}, "sourceFormat": "AVRO"}
        load |= {"useAvroLogicalTypes": True, "createDisposition": "CREATE_NEVER", **changes}
        job = {"jobReference": {"jobId": job_id}, "configuration": {"load": load, "labels": {"nonce": "n1"}}}
        return self.api("POST", "jobs?uploadType=resumable", job, "/upload").headers["Location"]

    def put(self, session: str, data: bytes, start: int = 0, total: int | str = "*") -> Response:
        span = f"{start}-{start + len(data) - 1}" if data else "*"
        return send("PUT", session, data, self.authorization | {"Content-Range": f"bytes {span}/{total}"})

    def upload(self, job_id: str, data: bytes, table: str = "t", **changes: Any) -> Response:
        return self.put(self.start_upload(job_id, table, **changes), data, total=len(data))

    def wait(self, job_id: str) -> Json:
        while (job := self.api("GET", f"jobs/{job_id}?location={LOCATION}").json())["status"]["state"] != "DONE":
            pass
        return job

    def load(self, job_id: str, data: bytes, table: str = "t", **changes: Any) -> Json:
        assert (response := self.upload(job_id, data, table, **changes)).status == 200, response
        return self.wait(job_id)

    def submit(self, job_id: str, sql: str, location: str = LOCATION, **changes: Any) -> Response:
        """`{t}` and `{s}` in the SQL become those tables' whole names."""
        names = {table: f"`{self.project}.sensorswave.{table}`" for table in "ts"}
        query = {"query": sql.format_map(names), "useLegacySql": False, **changes}
        job = {"jobReference": {"jobId": job_id, "location": location}, "configuration": {"query": query}}
        return self.api("POST", "jobs", job)

    def run(self, sql: str, **changes: Any) -> Json:
        job_id = f"q{time.monotonic_ns()}"
        assert (response := self.submit(job_id, sql, **changes)).status == 200, response
        return self.wait(job_id)

    def read_back(self, sql: str) -> list[list[str | None]]:
        url = f"{self.url}/bigquery/v2/projects/{self.project}/queries"
        body = {"query": sql, "defaultDataset": {"datasetId": "sensorswave"}, "useLegacySql": False}
        reply = send("POST", url, body, {"Authorization": f"Bearer {self.admin}"}).json()
        assert reply.get("jobComplete"), reply
        return [[cell["v"] for cell in row["f"]] for row in reply.get("rows", [])]
