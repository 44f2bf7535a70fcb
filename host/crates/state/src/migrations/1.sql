-- Times are microseconds since 1970. Structured values are JSON.

CREATE TABLE revisions (
    project TEXT NOT NULL,
    digest TEXT NOT NULL,
    origin TEXT NOT NULL,
    definition TEXT NOT NULL,
    PRIMARY KEY (project, digest)
);

CREATE TABLE pipelines (
    project TEXT NOT NULL,
    name TEXT NOT NULL,
    change BIGINT NOT NULL,
    standing TEXT NOT NULL,
    PRIMARY KEY (project, name)
);
CREATE INDEX pipelines_by_change ON pipelines (project, change);

CREATE TABLE days (
    project TEXT NOT NULL,
    pipeline TEXT NOT NULL,
    day TEXT NOT NULL,
    totals TEXT NOT NULL,
    PRIMARY KEY (project, pipeline, day)
);

-- One row per pipeline table: the unit of cursors, windows and leases.
CREATE TABLE streams (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    project TEXT NOT NULL,
    name TEXT NOT NULL,
    epoch BIGINT NOT NULL,
    begun_at BIGINT,
    position TEXT,
    UNIQUE (project, name)
);

CREATE TABLE marks (
    stream BIGINT NOT NULL,
    name TEXT NOT NULL,
    mark TEXT NOT NULL,
    PRIMARY KEY (stream, name)
);

-- A window stays open until its slot is decided, and then stays closed until its stage is discarded.
CREATE TABLE windows (
    stream BIGINT NOT NULL,
    nonce TEXT NOT NULL,
    status TEXT NOT NULL,
    plan TEXT NOT NULL,
    seal TEXT,
    PRIMARY KEY (stream, nonce)
);

-- A row set aside has no run, and is not shown, until its window is credited.
CREATE TABLE rejects (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    stream BIGINT NOT NULL,
    nonce TEXT NOT NULL,
    run BIGINT,
    fingerprint TEXT NOT NULL,
    file TEXT NOT NULL,
    line BIGINT NOT NULL,
    reason TEXT NOT NULL,
    original BLOB NOT NULL,
    header TEXT
);
CREATE INDEX rejects_by_stream ON rejects (stream, id);
CREATE INDEX rejects_uncredited ON rejects (stream, nonce) WHERE run IS NULL;

CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    project TEXT NOT NULL,
    pipeline TEXT NOT NULL,
    stream BIGINT NOT NULL,
    kind TEXT NOT NULL,
    status TEXT NOT NULL,
    started_at BIGINT NOT NULL,
    finished_at BIGINT,
    tally TEXT NOT NULL,
    rows_written BIGINT NOT NULL,
    bytes_billed BIGINT NOT NULL,
    error TEXT
);
CREATE INDEX runs_by_pipeline ON runs (project, pipeline, id);
CREATE INDEX runs_under_way ON runs (stream) WHERE status = 'running';

CREATE TABLE logs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run BIGINT NOT NULL,
    written_at BIGINT NOT NULL,
    level TEXT NOT NULL,
    message TEXT NOT NULL
);
CREATE INDEX logs_by_run ON logs (run, id);

CREATE TABLE secrets (
    project TEXT NOT NULL,
    name TEXT NOT NULL,
    key_id TEXT NOT NULL,
    sealed BLOB NOT NULL,
    updated_at BIGINT NOT NULL,
    PRIMARY KEY (project, name)
);
