//! A project in a scratch folder, and running the binary on it.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use rusqlite::types::Value as Sql;
use serde_json::Value;
use tempfile::TempDir;

use super::{BigQuery, append};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Sqlite,
    BigQuery,
}

pub struct Project {
    folder: TempDir,
    bigquery: Option<BigQuery>,
}

/// How a command ended.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    /// A folder with no config.
    pub fn empty() -> Self {
        Self { folder: TempDir::new().unwrap(), bigquery: None }
    }

    /// A project whose connection `warehouse` is of this kind, with these pipelines.
    pub fn new(kind: Kind, pipelines: &str) -> Self {
        let project = Self { bigquery: (kind == Kind::BigQuery).then(BigQuery::new), ..Self::empty() };
        let connection = match &project.bigquery {
            None => "connector = \"sqlite\"\npath = \"warehouse.db\"".into(),
            Some(BigQuery { url, key, .. }) => {
                project.write("key.json", key.to_string());
                let key = "service_account = { file = \"key.json\" }";
                format!("connector = \"bigquery\"\ndataset = \"sensorswave\"\n{key}\nendpoint = \"{url}\"")
            }
        };
        project.write("tailrace.toml", format!("[connections.warehouse]\n{connection}\n\n{pipelines}\n"));
        std::fs::create_dir(project.path("data")).unwrap();
        project
    }

    /// A project with one pipeline, named after its kind, that reads the folder `data`.
    pub fn with(kind: Kind, preset: &str, settings: &str) -> Self {
        let pipeline = format!("kind = \"{preset}\"\nsource = {{ files = \"data\" }}\ndestination = \"warehouse\"");
        Self::new(kind, &format!("[pipelines.{preset}]\n{pipeline}\n{settings}"))
    }

    pub fn events(kind: Kind) -> Self {
        Self::with(kind, "events", "")
    }

    pub fn bigquery(&self) -> &BigQuery {
        self.bigquery.as_ref().unwrap()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Appends to the usual source file.
    pub fn add(&self, rows: impl AsRef<str>) {
        append(&self.path("data/rows.ndjson"), rows.as_ref());
    }

    /// Replaces text in the config.
    pub fn edit(&self, from: &str, to: &str) {
        let config = self.read("tailrace.toml");
        assert!(config.contains(from), "the config has no {from}");
        self.write("tailrace.toml", config.replace(from, to));
    }

    /// Adds text to the end of the config.
    pub fn configure(&self, more: &str) {
        self.write("tailrace.toml", format!("{}\n{more}\n", self.read("tailrace.toml")));
    }

    /// Puts a copy of one folder in place of another.
    pub fn copy(&self, from: &str, to: &str) {
        self.remove(to);
        assert!(Command::new("cp").arg("-a").args([self.path(from), self.path(to)]).status().unwrap().success());
    }

    pub fn remove(&self, folder: &str) {
        let _ = std::fs::remove_dir_all(self.path(folder));
    }

    /// The command, with arguments split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tailrace"));
        command.args(arguments.split_whitespace()).current_dir(self.folder.path()).env_clear();
        command.env("HOME", self.path("home")).env("TAILRACE_CACHE_DIR", cache());
        command
    }

    pub fn tailrace(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    /// Runs every pipeline, which must succeed, and returns the first one's run.
    #[track_caller]
    pub fn run(&self) -> Value {
        self.tailrace("run --json").exits(0).json()[0].take()
    }

    /// Runs until the process dies at a named point of the protocol.
    #[track_caller]
    pub fn crash(&self, arguments: &str, point: &str) {
        Ran::of(self.command(arguments).env("TAILRACE_CRASH_AT", point)).exits(99);
    }

    /// Queries the warehouse without Tailrace.
    pub fn sql(&self, sql: &str) -> Vec<Vec<String>> {
        if let Some(bigquery) = &self.bigquery {
            return bigquery.sql(sql);
        }
        let connection = rusqlite::Connection::open(self.path("warehouse.db")).unwrap();
        let mut statement = connection.prepare(sql).unwrap();
        let columns = statement.column_count();
        let cell = |value| match value {
            Sql::Null => "NULL".into(),
            Sql::Integer(number) => number.to_string(),
            Sql::Text(text) => text,
            other => format!("{other:?}"),
        };
        let rows = statement.query_map([], |row| (0..columns).map(|index| row.get(index).map(cell)).collect());
        rows.unwrap().map(Result::unwrap).collect()
    }

    /// The ids in the events table, in order.
    pub fn ids(&self) -> Vec<u64> {
        self.sql("SELECT ssid FROM sensorswave_events ORDER BY ssid")
            .iter()
            .map(|row| row[0].parse().unwrap())
            .collect()
    }

    /// Asserts that the events table holds exactly these ids, once each.
    #[track_caller]
    pub fn assert_events(&self, ids: impl IntoIterator<Item = u64>) {
        assert_eq!(self.ids(), ids.into_iter().collect::<Vec<_>>());
    }

    /// The first pipeline's status.
    pub fn status(&self) -> Value {
        self.tailrace("status --json").exits(0).json()[0].take()
    }
}

/// Where all tests keep compiled connectors.
pub fn cache() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache")
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.text().contains(words), "no {words:?} in:\n{}", self.text());
        self
    }

    pub fn text(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code(), stdout, stderr }
    }
}
