//! A database of its own on the PostgreSQL server.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use tokio::runtime::Runtime;
use tokio_postgres::{Client, NoTls, SimpleQueryMessage};

use super::{Kind, Project, provided};

/// One session.
pub struct Database {
    pub url: String,
    client: Client,
    runtime: Runtime,
}

impl Database {
    /// A new database, with a table of events and one of users.
    pub fn new() -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        let (server, name) =
            (provided("TAILRACE_TEST_POSTGRES"), format!("e2e_{}_{}", std::process::id(), NEXT.fetch_add(1, Relaxed)));
        Self::connect(server.clone()).sql(&format!("CREATE DATABASE {name}"));
        let database = Self::connect(format!("{}/{name}", server.rsplit_once('/').unwrap().0));
        database.sql(
            "CREATE TABLE events (ssid bigint, time timestamptz, event text DEFAULT 'e', received_at timestamptz DEFAULT now());
             CREATE TABLE users (ssid bigint PRIMARY KEY, login_id text, updated_at timestamp DEFAULT (now() AT TIME ZONE 'UTC'))",
        );
        database
    }

    /// Another session on the same database.
    pub fn session(&self) -> Self {
        Self::connect(self.url.clone())
    }

    fn connect(url: String) -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let (client, connection) = runtime.block_on(tokio_postgres::connect(&url, NoTls)).unwrap();
        runtime.spawn(connection);
        Self { url, client, runtime }
    }

    /// The URL of a new role that may read the tables, and can't see other sessions' transactions.
    pub fn reader(&self) -> String {
        let (address, role) =
            (self.url.rsplit_once('@').unwrap().1, format!("{}_reader", self.url.rsplit_once('/').unwrap().1));
        self.sql(&format!(
            "CREATE ROLE {role} LOGIN PASSWORD 'reader-password'; GRANT SELECT ON events, users TO {role}"
        ));
        format!("postgres://{role}:reader-password@{address}")
    }

    pub fn sql(&self, sql: &str) -> Vec<Vec<String>> {
        let messages = self.runtime.block_on(self.client.simple_query(sql)).unwrap();
        let rows = messages
            .iter()
            .filter_map(|message| if let SimpleQueryMessage::Row(row) = message { Some(row) } else { None });
        rows.map(|row| (0..row.len()).map(|at| row.get(at).unwrap_or("NULL").into()).collect()).collect()
    }

    /// A project whose pipeline, named after its kind, reads the table of that name with no settle delay.
    pub fn project(&self, kind: Kind, preset: &str, settings: &str) -> Project {
        let project = Project::with(kind, preset, settings);
        project.edit("files = \"data\"", &format!("connection = \"app\", table = \"{preset}\", settle = \"0s\""));
        project.configure("[connections.app]\nconnector = \"postgres\"\nurl = { file = \"url\" }");
        project.write("url", &self.url);
        project
    }
}
