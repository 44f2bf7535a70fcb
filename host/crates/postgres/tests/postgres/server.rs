//! A database of its own for each test.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use serde_json::{Value, json};
use tailrace_model::{Access, Database, Network, Opener, Relation, Result, Rows};
use tailrace_postgres::POSTGRES;
use tokio::runtime::{EnterGuard, Runtime};
use tokio_postgres::{Client, NoTls, SimpleQueryMessage};

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
thread_local!(static INSIDE: EnterGuard<'static> = RUNTIME.enter());

pub const PASSWORD: &str = "reader-s3cret";

pub fn open_with(url: &str, config: Value) -> Result<Arc<dyn Database>> {
    INSIDE.with(|_| ());
    let Opener::Database(open) = POSTGRES.open else { panic!("not a database") };
    let (config, secrets) = (config.as_object().unwrap().clone(), [("url".into(), url.into())].into());
    open(Access { config, secrets, base: std::env::temp_dir(), network: Network::default() })
}

pub fn open(url: &str) -> Arc<dyn Database> {
    open_with(url, json!({})).unwrap()
}

/// The default settings, but for `settle`, which would make tests wait.
pub fn relation(table: &str, fields: &[&str]) -> Relation {
    Relation {
        rows: Rows::Table(table.into()),
        fields: fields.iter().map(|&field| field.into()).collect(),
        cursor: "received_at".into(),
        time: Some("time".into()),
        merges: false,
        timezone: None,
        settle: Duration::ZERO,
        recheck: Duration::from_secs(7 * 86_400),
    }
}

/// A superuser's session.
pub struct Writer(Client);

impl Writer {
    fn connect(url: &str) -> Self {
        let (client, connection) = RUNTIME.block_on(tokio_postgres::connect(url, NoTls)).unwrap();
        RUNTIME.spawn(connection);
        Self(client)
    }

    /// Runs statements, and returns the first column of their rows.
    pub fn run(&self, sql: &str) -> Vec<String> {
        let messages = RUNTIME.block_on(self.0.simple_query(sql)).unwrap_or_else(|error| panic!("{sql}: {error:?}"));
        let first = |message| match message {
            SimpleQueryMessage::Row(row) => row.get(0).map(String::from),
            _ => None,
        };
        messages.into_iter().filter_map(first).collect()
    }

    /// Adds an event whose time is its id in seconds. `received_at` is SQL.
    pub fn event(&self, id: i64, received_at: &str) {
        self.run(&format!("INSERT INTO events VALUES ({id}, to_timestamp({id}), {received_at})"));
    }

    /// Adds events, of which the id is `id` in `received_at`.
    pub fn events(&self, first: i64, last: i64, received_at: &str) {
        self.run(&format!(
            "INSERT INTO events SELECT id, to_timestamp(id), {received_at} FROM generate_series({first}, {last}) AS id"
        ));
    }
}

pub fn ago(interval: &str) -> String {
    format!("now() - interval '{interval}'")
}

/// A database with the table `events`, and a role of the same name that may read only that.
pub struct Db {
    pub name: String,
    pub url: String,
    pub reader_url: String,
    /// The server's host and port.
    pub address: String,
    admin: Writer,
    writer: Writer,
}

impl Db {
    pub fn new() -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        let server = std::env::var("TAILRACE_TEST_POSTGRES")
            .expect("set TAILRACE_TEST_POSTGRES to the URL that tests/standins/postgres writes, or use tests/run");
        let name = format!("source_{}_{}", std::process::id(), NEXT.fetch_add(1, Ordering::Relaxed));
        let admin = Writer::connect(&server);
        admin.run(&format!("CREATE DATABASE {name}"));
        admin.run(&format!("CREATE ROLE {name} LOGIN PASSWORD '{PASSWORD}'"));
        let origin = server.rsplit_once('/').unwrap().0;
        let (url, address) = (format!("{origin}/{name}"), origin.rsplit_once('@').unwrap().1.to_owned());
        let writer = Writer::connect(&url);
        writer.run(&format!(
            "CREATE TABLE events (id int8, time timestamptz, received_at timestamptz, note text);
            CREATE INDEX ON events (received_at);
            GRANT SELECT ON events TO {name}"
        ));
        Self { reader_url: format!("postgres://{name}:{PASSWORD}@{address}/{name}"), name, url, address, admin, writer }
    }

    pub fn session(&self) -> Writer {
        Writer::connect(&self.url)
    }
}

impl std::ops::Deref for Db {
    type Target = Writer;

    fn deref(&self) -> &Writer {
        &self.writer
    }
}

impl Drop for Db {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.admin.run(&format!("DROP DATABASE {} WITH (FORCE)", self.name));
            self.admin.run(&format!("DROP ROLE {}", self.name));
        }
    }
}
