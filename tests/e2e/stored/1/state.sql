BEGIN TRANSACTION;
CREATE TABLE days (
    project TEXT NOT NULL,
    pipeline TEXT NOT NULL,
    day TEXT NOT NULL,
    totals TEXT NOT NULL,
    PRIMARY KEY (project, pipeline, day)
);
INSERT INTO "days" VALUES('default','events','2027-01-04','{"bytes_billed":0,"bytes_sent":5912,"failed":0,"rejected":1,"rows":2,"succeeded":2}');
INSERT INTO "days" VALUES('default','users','2027-01-04','{"bytes_billed":0,"bytes_sent":5976,"failed":0,"rejected":0,"rows":3,"succeeded":1}');
CREATE TABLE format (version BIGINT PRIMARY KEY);
INSERT INTO "format" VALUES(1);
CREATE TABLE logs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run BIGINT NOT NULL,
    written_at BIGINT NOT NULL,
    level TEXT NOT NULL,
    message TEXT NOT NULL
);
INSERT INTO "logs" VALUES(1,1,1799102823716311,'warn','sync starts at 2027-01-04 22:47:03 UTC. To send the rows from before then, use `tailrace backfill events --all`, or `--from DATE --to DATE`');
INSERT INTO "logs" VALUES(2,1,1799102823719478,'info','there is nothing new to send');
INSERT INTO "logs" VALUES(3,2,1799102823725084,'info','committed 1 row in slot 46bd339131d114841a5908a69fd9bcc2/0');
INSERT INTO "logs" VALUES(4,2,1799102823727139,'info','committed 1 row in slot 46bd339131d114841a5908a69fd9bcc2/1');
INSERT INTO "logs" VALUES(5,2,1799102823728986,'info','committed 1 row in slot 46bd339131d114841a5908a69fd9bcc2/2');
INSERT INTO "logs" VALUES(6,3,1799102823742865,'info','committed 1 row in slot 49e45408dd155de1e7499ba79dfe9c02/0');
CREATE TABLE marks (
    stream BIGINT NOT NULL,
    name TEXT NOT NULL,
    mark TEXT NOT NULL,
    PRIMARY KEY (stream, name)
);
INSERT INTO "marks" VALUES(1,'file:data/a.ndjson','1 ef 9961a55f488d0e385504454a37cd3dd3 2700f81efcca0ab6 0 acf77a454ec9ece0 0 0 f0 18f7b27c72be770d 18f7b27c72be770d 99a00f 2');
INSERT INTO "marks" VALUES(2,'file:data/a.ndjson','1 9e d6d5d558d5cc75c7ca9f1a713dddb56a 2700f81efcca0ab6 0 acf77a454ec9ece0 0 0 9f 18f7b27c71615aa3 18f7b27c71615aa3 99a00f 0');
CREATE TABLE pipelines (
    project TEXT NOT NULL,
    name TEXT NOT NULL,
    change BIGINT NOT NULL,
    standing TEXT NOT NULL,
    PRIMARY KEY (project, name)
);
INSERT INTO "pipelines" VALUES('default','events',17,'{"announced":null,"backfill":{"allow_loss":false,"done_until":1775088000000000,"id":1,"replace":false,"rows_written":1,"span":null,"status":"active"},"created_at":"2027-01-04T22:47:03.713080852Z","failure":null,"lifecycle":"running","synced_at":"2027-01-04T22:47:03.737319877Z","totals":{"bytes_billed":0,"bytes_sent":5912,"failed":0,"rejected":1,"rows":2,"succeeded":2}}');
INSERT INTO "pipelines" VALUES('default','users',14,'{"announced":null,"backfill":null,"created_at":"2027-01-04T22:47:03.720828045Z","failure":null,"lifecycle":"stopped","synced_at":"2027-01-04T22:47:03.720828045Z","totals":{"bytes_billed":0,"bytes_sent":5976,"failed":0,"rejected":0,"rows":3,"succeeded":1}}');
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
INSERT INTO "rejects" VALUES(1,1,'8b07e413d8e1c279235455c2cf94c145',3,'e60ff4bc2809743ff93637bc269a7a78','data/a.ndjson',5,'`time`: "soon" is not a time in a known form, such as 2026-04-01T09:30:00Z',X'7B2274696D65223A22736F6F6E222C226576656E74223A2265227D',NULL);
CREATE TABLE revisions (
    project TEXT NOT NULL,
    digest TEXT NOT NULL,
    origin TEXT NOT NULL,
    definition TEXT NOT NULL,
    PRIMARY KEY (project, digest)
);
INSERT INTO "revisions" VALUES('default','918f6dc455a9a67124433482f4d440b2','file','{"destination":{"connector":"sqlite","digest":"7be020fedbc374196d57f22de7403fe98fd1add9d5086715cad6f689bfb90619","grant":"requested","settings":{"config":{"path":"warehouse.db"},"secrets":{}}},"pipeline":{"destination":"warehouse","mode":"append","name":"events","shape":{"columns":{},"constants":{},"date_order":null,"filter":null,"null_values":[],"properties":{"column":"properties","datetimes":null,"exclude":[],"include":null},"required":["time","event"],"table":{"cluster_by":[],"columns":[{"kind":"datetime","name":"time"},{"kind":"string","name":"distinct_id"},{"kind":"string","name":"trace_id"},{"kind":"int64","name":"ssid"},{"kind":"string","name":"anon_id"},{"kind":"string","name":"login_id"},{"kind":"string","name":"event"},{"kind":"json","name":"properties"},{"kind":"json","name":"user_properties"},{"kind":"datetime","name":"received_at"}],"key":["time","event","distinct_id","trace_id"],"name":"sensorswave_events","partition_by":"time","stamp":"received_at","version":null},"time_range":{"earliest":"2026-01-01T00:00:00Z","latest":null},"time_unit":null,"timezone":null},"source":{"connection":null,"delimiter":null,"encoding":null,"format":null,"pattern":"data","rewritten":"hold"},"start":"now"},"source":null}');
INSERT INTO "revisions" VALUES('default','1e3cb8e616590f94c34fec98e3ba1bbf','file','{"destination":{"connector":"sqlite","digest":"7be020fedbc374196d57f22de7403fe98fd1add9d5086715cad6f689bfb90619","grant":"requested","settings":{"config":{"path":"warehouse.db"},"secrets":{}}},"pipeline":{"destination":"warehouse","mode":"merge","name":"users","shape":{"columns":{},"constants":{},"date_order":null,"filter":null,"null_values":[],"properties":{"column":"properties","datetimes":null,"exclude":[],"include":null},"required":["ssid"],"table":{"cluster_by":["ssid"],"columns":[{"kind":"int64","name":"ssid"},{"kind":"string","name":"login_id"},{"kind":"string","name":"anon_id"},{"kind":"json","name":"properties"},{"kind":"datetime","name":"created_at"},{"kind":"datetime","name":"updated_at"}],"key":["ssid"],"name":"sensorswave_users","partition_by":null,"stamp":null,"version":"updated_at"},"time_range":{"earliest":null,"latest":null},"time_unit":null,"timezone":null},"source":{"connection":null,"delimiter":null,"encoding":null,"format":null,"pattern":"data","rewritten":"send"},"start":"beginning"},"source":null}');
INSERT INTO "revisions" VALUES('default','48055827c742f772e3e1622e87d1d33e','file','{"destination":{"connector":"sqlite","digest":"7fddfd9118cbf12e4cbe2f3f120dbdb050bb188d64e50a430cd44d3c3ca6f24f","grant":"requested","settings":{"config":{"path":"warehouse.db"},"secrets":{}}},"pipeline":{"destination":"warehouse","mode":"append","name":"events","shape":{"columns":{},"constants":{},"date_order":null,"filter":null,"null_values":[],"properties":{"column":"properties","datetimes":null,"exclude":[],"include":null},"required":["time","event"],"table":{"cluster_by":[],"columns":[{"kind":"datetime","name":"time"},{"kind":"string","name":"distinct_id"},{"kind":"string","name":"trace_id"},{"kind":"int64","name":"ssid"},{"kind":"string","name":"anon_id"},{"kind":"string","name":"login_id"},{"kind":"string","name":"event"},{"kind":"json","name":"properties"},{"kind":"json","name":"user_properties"},{"kind":"datetime","name":"received_at"}],"key":["time","event","distinct_id","trace_id"],"name":"sensorswave_events","partition_by":"time","stamp":"received_at","version":null},"time_range":{"earliest":"2026-01-01T00:00:00Z","latest":null},"time_unit":null,"timezone":null},"source":{"connection":null,"delimiter":null,"encoding":null,"format":null,"pattern":"data","rewritten":"hold"},"start":"now"},"source":null}');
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
INSERT INTO "runs" VALUES(1,'default','events',1,'sync','succeeded',1799102823713080,1799102823719947,'{}',0,0,NULL);
INSERT INTO "runs" VALUES(2,'default','users',2,'sync','succeeded',1799102823720828,1799102823730001,'{"bytes_read":158,"bytes_sent":5976,"changes":{"broken_surrogates":0,"duplicate_keys":0,"wide_numbers":0},"filtered":0,"passed_over":0,"rejected":0,"rows":3,"span":null}',3,0,NULL);
INSERT INTO "runs" VALUES(3,'default','events',1,'sync','succeeded',1799102823737319,1799102823745083,'{"bytes_read":81,"bytes_sent":3088,"changes":{"broken_surrogates":0,"duplicate_keys":0,"wide_numbers":0},"filtered":0,"passed_over":0,"rejected":1,"rows":1,"span":{"end":1775287800001000,"start":1775287800000000}}',1,0,NULL);
INSERT INTO "runs" VALUES(4,'default','events',1,'backfill','interrupted',1799102823788940,NULL,'{"bytes_read":48,"bytes_sent":2824,"changes":{"broken_surrogates":0,"duplicate_keys":0,"wide_numbers":0},"filtered":0,"passed_over":1,"rejected":0,"rows":1,"span":{"end":1775028600001000,"start":1775028600000000}}',1,0,NULL);
INSERT INTO "runs" VALUES(5,'default','events',1,'backfill','interrupted',1799102823834716,NULL,'{}',0,0,NULL);
CREATE TABLE secrets (
    project TEXT NOT NULL,
    name TEXT NOT NULL,
    key_id TEXT NOT NULL,
    sealed BLOB NOT NULL,
    updated_at BIGINT NOT NULL,
    PRIMARY KEY (project, name)
);
INSERT INTO "secrets" VALUES('default','url','648b47a505467e4359d89808ca5178f0',X'C685695A67B0B5136266E12DF5258EBDAC42EB33FDB93AF9ECB64D5B64AD8C4DD32F341765171425319CCB51D91354C32F30A3E4',1799102823750825);
CREATE TABLE streams (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    project TEXT NOT NULL,
    name TEXT NOT NULL,
    epoch BIGINT NOT NULL,
    begun_at BIGINT,
    position TEXT,
    UNIQUE (project, name)
);
INSERT INTO "streams" VALUES(1,'default','events',5,1799102823715833,'{"claim":false,"confirmed_at":"2027-01-04T22:47:03.814709894Z","lineage":1,"rows":2,"scope":"new","slot":{"sequence":1,"series":"b3823f68f6785de19c139169af02ba23"},"source":{"files":"data"},"target":{"address":"sensorswave_events","generation":"_tailrace_index_4b633fd7a2686d5f","settings":"b3f6c01b556d321ec66dba4246ab92d4"}}');
INSERT INTO "streams" VALUES(2,'default','users',1,1799102823721149,'{"claim":false,"confirmed_at":"2027-01-04T22:47:03.727653905Z","lineage":0,"rows":3,"scope":"new","slot":{"sequence":3,"series":"46bd339131d114841a5908a69fd9bcc2"},"source":{"files":"data"},"target":{"address":"sensorswave_users","generation":"_tailrace_index_15ab78d238b5c8df","settings":"52169ece35544e2a958cd591e19ac710"}}');
CREATE TABLE windows (
    stream BIGINT NOT NULL,
    nonce TEXT NOT NULL,
    status TEXT NOT NULL,
    plan TEXT NOT NULL,
    seal TEXT,
    PRIMARY KEY (stream, nonce)
);
INSERT INTO "windows" VALUES(1,'aa1fa01113fd2620619a37c58be38a79','open','{"mode":"insert-missing","nonce":"aa1fa01113fd2620619a37c58be38a79","planned_at":"2027-01-04T22:47:03.847835198Z","purpose":{"backfill":1},"revision":"48055827c742f772e3e1622e87d1d33e","slot":{"sequence":1,"series":"b3823f68f6785de19c139169af02ba23"},"staged":false}','{"advance":{},"covered":{"end":1775174400000000,"start":1775088000000000},"tally":{"bytes_read":48,"bytes_sent":2824,"changes":{"broken_surrogates":0,"duplicate_keys":0,"wide_numbers":0},"filtered":0,"passed_over":2,"rejected":0,"rows":1,"span":{"end":1775115000001000,"start":1775115000000000}}}');
CREATE INDEX pipelines_by_change ON pipelines (project, change);
CREATE INDEX rejects_by_stream ON rejects (stream, id);
CREATE INDEX rejects_uncredited ON rejects (stream, nonce) WHERE run IS NULL;
CREATE INDEX runs_by_pipeline ON runs (project, pipeline, id);
CREATE INDEX runs_under_way ON runs (stream) WHERE status = 'running';
CREATE INDEX logs_by_run ON logs (run, id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('streams',6);
INSERT INTO "sqlite_sequence" VALUES('runs',5);
INSERT INTO "sqlite_sequence" VALUES('logs',6);
INSERT INTO "sqlite_sequence" VALUES('rejects',1);
COMMIT;
