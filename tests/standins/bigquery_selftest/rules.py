"""The cases. Each gets a project of its own."""

import time

from bigquery.uploads import CHUNK_UNIT
from bigquery.web import HANG_UP, Json

from .client import FIELDS, LOCATION, Client, avro

ONE_ROW = avro([(1, 1, "{}")])


def failure(job: Json) -> str:
    """The reason and message of a job's error; empty if it succeeded."""
    error = job["status"].get("errorResult")
    return f"{error['reason']}: {error['message']}" if error else ""


def test_only_a_sound_jwt_gets_a_token_and_tokens_expire(client: Client) -> None:
    assert "audience" in client.sign_in(aud="https://example.com")["error_description"]
    assert "short-lived" in client.sign_in(iat=int(time.time() * 1000))["error_description"]
    assert client.sign_in(scope="")["error"] == "invalid_scope"
    other = client.control("POST", "/accounts")["key"]
    assert client.sign_in(iss=other["client_email"])["error_description"] == "Invalid JWT Signature."
    client.control("PATCH", token_seconds=0)
    assert (client.sign_in()["expires_in"], client.table().status) == (0, 401)
    client.control("PATCH", token_seconds=60)
    client.sign_in()
    client.fault("tables.get", "expire_tokens", skip=1)
    assert [client.table().status for _ in range(2)] == [200, 401]
    client.control("PATCH", account_disabled=True)
    assert client.sign_in()["error"] == "invalid_grant"


def test_the_role_and_the_perimeter_are_enforced(client: Client) -> None:
    assert client.api("PATCH", "datasets/sensorswave/tables/t", {}).status == 403
    assert client.upload("truncate", ONE_ROW, writeDisposition="WRITE_TRUNCATE").status == 403
    assert "tables.update denied" in failure(client.run("CREATE OR REPLACE TABLE {t} (id INT64)"))
    client.submit("mine", "SELECT 1")
    client.key = client.control("POST", "/accounts")["key"]
    client.sign_in()
    assert b"bigquery.jobs.get denied" in client.api("GET", f"jobs/mine?location={LOCATION}").body
    client.control("PATCH", deny=["bigquery.jobs.create"])
    assert b"does not have bigquery.jobs.create permission" in client.submit("no", "SELECT 1").body
    client.control("PATCH", vpc_service_controls=True)
    assert b"policyViolation" in client.table().body


def test_jobs_have_a_location_a_single_use_id_and_take_time(client: Client) -> None:
    assert client.upload("a", ONE_ROW).json()["status"] == {"state": "RUNNING"}
    assert client.api("GET", "jobs/a").status == 404
    polls = [client.api("GET", f"jobs/a?location={LOCATION}").json() for _ in range(2)]
    assert [poll["status"]["state"] for poll in polls] == ["RUNNING", "DONE"]
    assert polls[1]["configuration"]["labels"] == {"nonce": "n1"}
    assert polls[1]["statistics"]["load"]["outputRows"] == "1"
    assert "not found in location US" in failure(client.submit("b", "SELECT * FROM {t}", "US").json())
    assert client.submit("no spaces", "SELECT 1").status == 400
    client.fault("upload.finish", "fail_job", reason="internalError")
    assert failure(client.load("c", ONE_ROW)).startswith("internalError")
    assert client.upload("c", ONE_ROW).status == 409
    assert client.table().json()["numRows"] == "1"


def test_an_upload_resumes_and_lands_once(client: Client) -> None:
    data = avro([(key, 1, f'"{"x" * 1000}"') for key in range(700)], "null")
    session = client.start_upload("a")
    assert client.put(session, data[:1000]).status == 400
    assert client.put(session, data[CHUNK_UNIT : 2 * CHUNK_UNIT], CHUNK_UNIT).status == 400
    client.fault("upload.chunk", "partial", bytes=100)
    assert client.put(session, data[:CHUNK_UNIT]).headers["Range"] == "bytes=0-99"
    assert client.put(session, data[: 2 * CHUNK_UNIT]).status == 308
    assert client.put(session, b"").headers["Range"] == f"bytes=0-{2 * CHUNK_UNIT - 1}"
    assert client.api("GET", f"jobs/a?location={LOCATION}").status == 404
    client.fault("upload.finish", "lose_reply")
    assert client.put(session, data[CHUNK_UNIT:], CHUNK_UNIT, len(data)) is HANG_UP
    assert client.put(session, b"", total=len(data)).status == 200
    assert client.read_back("SELECT COUNT(*), COUNT(DISTINCT id) FROM t") == [["700", "700"]]
    client.fault("upload.finish", "expire_session")
    assert client.upload("b", ONE_ROW).status == 410
    assert client.control("GET", "/log")["jobs"] == [{"id": "a", "type": "load", "failed": False}]


def test_loads_that_bigquery_refuses_fail(client: Client) -> None:
    assert "incompatible types" in failure(client.load("a", ONE_ROW, useAvroLogicalTypes=False))
    assert "data block" in failure(client.load("b", avro([(1, 1, f'"{"x" * 17_000_000}"')])))
    assert "Too many partitions" in failure(client.load("c", avro([(1, day, None) for day in range(4001)])))
    assert "changed type" in failure(client.load("d", ONE_ROW, schema={"fields": [FIELDS[0] | {"type": "STRING"}]}))
    assert failure(client.load("e", ONE_ROW, "missing")).startswith("notFound")
    assert b"Unsupported field type: JSON" in client.upload("f", b"PAR1", sourceFormat="PARQUET").body
    client.control("PATCH", load_quota=4)
    assert failure(client.load("g", ONE_ROW)).startswith("quotaExceeded")


def test_invalid_sql_fails_and_is_logged(client: Client) -> None:
    assert "useLegacySql" in failure(client.run("SELECT 1", useLegacySql=True))
    assert failure(client.run("SELECT * FROM {s}")).startswith("notFound")
    for sql in ("SELECT DISTINCT props FROM {t}", "SELECT 1; SELECT id || 1 + 'é' FROM {t}", "SELEC 1"):
        assert failure(client.run(sql)).startswith("invalidQuery"), sql
    logged = client.control("GET", "/log")["statements"]
    assert [statement["valid"] for statement in logged] == [False, True, False, False]
    client.create_table("s", timePartitioning={"field": "time"}, requirePartitionFilter=True)
    for sql in ("SELECT id FROM {s} WHERE ", "DELETE FROM {s} WHERE "):
        assert "partition elimination" in failure(client.run(sql + "id = 1"))
        assert not failure(client.run(sql + "time < DATETIME '2020-01-01'"))


def test_scripts_assert_merge_and_roll_back(client: Client) -> None:
    client.create_table("s")
    client.load("t", ONE_ROW)
    client.load("s", avro([(1, 2, '{"v":2}'), (1, 3, '{"v":3}'), (2, 1, None)]), "s")
    merge = """MERGE {t} AS t
        USING (SELECT * FROM {s} WHERE TRUE QUALIFY ROW_NUMBER() OVER (PARTITION BY id ORDER BY time DESC) = 1) AS s
        ON t.id = s.id WHEN MATCHED THEN UPDATE SET time = s.time, props = s.props
        WHEN NOT MATCHED THEN INSERT (id, time, props) VALUES (s.id, s.time, s.props)"""
    assert failure(client.run("ASSERT (SELECT COUNT(*) FROM {s}) = 5 AS 'short'; " + merge)) == "invalidQuery: short"
    assert not failure(client.run("ASSERT (SELECT COUNT(*) FROM {s}) = 3 AS 'short'; " + merge))
    assert client.read_back("SELECT id, JSON_VALUE(props, '$.v') FROM t ORDER BY id") == [["1", "3"], ["2", None]]
    replace = "BEGIN TRANSACTION; DELETE FROM {t} WHERE TRUE; INSERT INTO {t} (id) SELECT %s; COMMIT TRANSACTION;"
    assert "boom" in failure(client.run(replace % "IF(COUNT(*) = 0, 1, ERROR('boom')) FROM {s}"))
    assert client.table().json()["numRows"] == "2"
    assert not failure(client.run(replace % "IF(COUNT(*) = 3, 1, ERROR('boom')) FROM {s}"))
    assert client.table().json()["numRows"] == "1"
    assert client.run("DELETE FROM {t} WHERE TRUE")["statistics"]["query"]["numDmlAffectedRows"] == "1"


def test_results_come_late_and_in_pages(client: Client) -> None:
    client.control("PATCH", page_rows=2)
    query = {"query": "SELECT * FROM UNNEST([1, 2, 3])", "useLegacySql": False, "location": LOCATION}
    first = client.api("POST", "queries", query).json()
    results = f"queries/{first['jobReference']['jobId']}?location={LOCATION}"
    second, third = (client.api("GET", results).json() for _ in range(2))
    assert [reply["jobComplete"] for reply in (first, second, third)] == [False, False, True]
    last = client.api("GET", f"{results}&pageToken={third['pageToken']}").json()
    assert (len(third["rows"]), len(last["rows"]), last.get("pageToken")) == (2, 1, None)


def test_tables_expire_and_are_new_when_recreated(client: Client) -> None:
    soon = int(time.time()) + 3
    client.create_table("brief", expirationTime=str(soon * 1000))
    time.sleep(max(soon - time.time(), 0))
    assert client.table("brief").status == 404
    client.create_table("s", expirationTime=str(int(time.time() + 3600) * 1000))
    created = client.table("s").json()["creationTime"]
    assert client.table("s").json()["creationTime"] == created
    client.fault("tables.get", "drop_staging")
    assert (client.table("s").status, client.table("t").status) == (404, 200)
    client.create_table("s")
    assert client.table("s").json()["creationTime"] > created
