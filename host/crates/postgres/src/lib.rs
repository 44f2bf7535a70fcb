//! Tailrace's PostgreSQL source.

mod connect;
mod cursor;
mod read;

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::json;
use tailrace_model::{
    Access, Advance, Cursor, Database, Description, Error, Native, Opener, Plan, Relation, Result, Rows, Scan, Scope,
    SecretField, SecretKind, Span,
};

use connect::{Session, Settings};
use cursor::Snapshot;
use read::{Source, Stream};

/// The `postgres` connector.
pub const POSTGRES: Native = Native { describe, open: Opener::Database(open) };

fn describe() -> Description {
    Description {
        name: "postgres".into(),
        version: env!("CARGO_PKG_VERSION").into(),
        config_schema: json!({
            "type": "object",
            "properties": {
                "url": {
                    "description": "A postgres:// URL, or libpq's key=value string.",
                    "x-secret": "text",
                },
                "ca_file": {
                    "description": "A PEM file of the CA certificates to trust, in place of the system's.",
                    "type": "string",
                },
            },
            "required": ["url"],
            "additionalProperties": false,
        }),
        secrets: vec![SecretField { name: "url".into(), kind: SecretKind::Text }],
        check_steps: ["settings", "connect", "transactions"].map(String::from).into(),
    }
}

fn open(access: Access) -> Result<Arc<dyn Database>> {
    Ok(Arc::new(Postgres(Settings::new(&access)?)))
}

/// Each call opens a session of its own, so that an idle pipeline holds none.
struct Postgres(Settings);

impl Postgres {
    fn reading(&self) -> Result<Session> {
        let session = Session::open(&self.0)?;
        session.begin()?;
        Ok(session)
    }
}

impl Database for Postgres {
    fn check(&self, step: &str) -> Result<String> {
        match step {
            "settings" => Ok(format!("{}, {}", self.0.address, self.0.tls.summary())),
            "connect" => self.reading()?.summary(),
            "transactions" => cursor::visibility(&self.reading()?),
            _ => Err(Error::bug(format!("the connection test has no step `{step}`"))),
        }
    }

    fn address(&self) -> String {
        self.0.address.clone()
    }

    fn columns(&self, rows: &Rows) -> Result<Vec<String>> {
        Ok(Source::describe(&self.reading()?, rows)?.names())
    }

    fn begin(&self, relation: &Relation, start: Option<Timestamp>) -> Result<Advance> {
        cursor::begin(&Snapshot::take(&self.0, relation)?, start)
    }

    fn plan(&self, relation: &Relation, cursor: &Cursor, scope: Scope) -> Result<Plan> {
        cursor::plan(Snapshot::take(&self.0, relation)?, cursor, scope)
    }

    fn history(&self, relation: &Relation, cursor: &Cursor, span: Option<Span>) -> Result<Box<dyn Scan>> {
        cursor::history(Snapshot::take(&self.0, relation)?, cursor, span)
    }

    fn sample(&self, relation: &Relation, rows: usize) -> Result<Box<dyn Scan>> {
        let session = self.reading()?;
        let source = Source::describe(&session, &relation.rows)?;
        let fields = source.pick(&relation.fields)?;
        let query = source.select(&fields, &[], &format!("true LIMIT {}", rows.min(i32::MAX as usize)));
        Ok(Box::new(Stream::new(session, fields, Some(query))))
    }
}
