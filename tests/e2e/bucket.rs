//! Files on a real S3 server.

use std::process::Command;

use crate::harness::{Kind, Project, events, provided};

struct Lake {
    project: Project,
    credentials: String,
    url: String,
}

impl Lake {
    /// A pipeline that reads `pattern` in a folder of its own.
    fn new(test: &str, pattern: &str, settings: &str) -> Self {
        let server = provided("TAILRACE_TEST_S3");
        let (credentials, place) = server.trim_start_matches("http://").split_once('@').unwrap();
        let ((id, secret), (address, bucket)) = (credentials.split_once(':').unwrap(), place.split_once('/').unwrap());
        let (project, folder) =
            (Project::with(Kind::Sqlite, "events", settings), format!("e2e-{}-{test}", std::process::id()));
        project.edit("files = \"data\"", &format!("connection = \"lake\", files = \"{folder}/{pattern}\""));
        project.configure(&format!(
            "[connections.lake]\nconnector = \"s3\"\nbucket = \"{bucket}\"\nregion = \"us-east-1\"\nendpoint = \"http://{address}\"\n\
             access_key_id = {{ file = \"id\" }}\nsecret_access_key = {{ file = \"secret\" }}"
        ));
        project.write("id", id);
        project.write("secret", secret);
        Self { project, credentials: credentials.into(), url: format!("http://{place}/{folder}") }
    }

    fn put(&self, name: &str, rows: &str) {
        self.project.write("upload", rows);
        if name.ends_with(".gz") {
            assert!(Command::new("gzip").arg("-f").arg(self.project.path("upload")).status().unwrap().success());
            std::fs::rename(self.project.path("upload.gz"), self.project.path("upload")).unwrap();
        }
        let mut curl = Command::new("curl");
        curl.args([
            "-sSf",
            "--noproxy",
            "*",
            "--aws-sigv4",
            "aws:amz:us-east-1:s3",
            "-H",
            "x-amz-content-sha256: UNSIGNED-PAYLOAD",
        ]);
        curl.args(["--user", &self.credentials, &format!("{}/{name}", self.url), "-T"])
            .arg(self.project.path("upload"));
        assert!(curl.status().unwrap().success());
    }
}

#[test]
fn new_grown_and_copied_objects_give_each_row_once() {
    let lake = Lake::new("once", "logs", "");
    let project = &lake.project;
    lake.put("logs/2026/b.ndjson", &events(0..10));
    lake.put("logs/_temporary/x.ndjson", &events(90..99));
    lake.put("other/c.ndjson", &events(90..99));
    project.tailrace("check").exits(0);
    project.tailrace("preview events").exits(0).says("b.ndjson");
    project.crash("run", "committed");
    assert_eq!(project.run()["rows"], 10);
    lake.put("logs/2026/b.ndjson", &events(0..14));
    lake.put("logs/2025/late.ndjson.gz", &events(14..20));
    assert_eq!(project.run()["rows"], 10);
    lake.put("logs/archive/b.ndjson.gz", &events(0..14));
    assert_eq!(project.run()["rows"], 0);
    project.tailrace("backfill events --all").exits(0).says("0 rows written");
    project.assert_events(0..20);
}

#[test]
fn a_glob_or_one_object_can_be_named_and_backfilled() {
    for (test, pattern, ids) in [("glob", "*/day-*.ndjson", 0..8), ("one", "a/day-1.ndjson", 0..4)] {
        let lake = Lake::new(test, pattern, "start = \"now\"");
        lake.put("a/day-1.ndjson", &events(0..4));
        lake.put("b/day-2.ndjson", &events(4..8));
        lake.put("a/night.ndjson", &events(8..12));
        assert_eq!(lake.project.run()["rows"], 0);
        lake.project.tailrace("backfill events --all").exits(0);
        lake.project.assert_events(ids);
    }
}

#[test]
fn a_rewritten_object_is_held_and_a_wrong_key_needs_a_person() {
    let lake = Lake::new("faults", "", "");
    lake.put("a.ndjson", &events(0..4));
    lake.project.run();
    lake.put("a.ndjson", &events(4..8));
    lake.project.tailrace("run").exits(1).says("already delivered");
    lake.project.write("secret", "not-the-secret");
    assert_eq!(lake.project.tailrace("run --json").exits(1).json()[0]["error"]["kind"], "credentials");
    lake.project.assert_events(0..4);
}
