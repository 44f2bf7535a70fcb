//! A table, view or query, and its columns.

use tailrace_model::{Error, Result, Rows, nearest, printable};
use tokio_postgres::error::SqlState;

use super::{Column, sql};
use crate::connect::{Session, failure, get};

/// Each table's name, as the config would have to spell it.
const TABLES: &str = "SELECT CASE WHEN pg_table_is_visible(c.oid) THEN '' ELSE nspname || '.' END || relname
    FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname !~ '^(pg_|information_schema$)' LIMIT 10000";

pub struct Source {
    /// What follows FROM. It names the rows `source`.
    pub from: String,
    columns: Vec<Column>,
}

impl Source {
    /// Reads no row, and so needs no right to any column.
    pub fn describe(session: &Session, rows: &Rows) -> Result<Self> {
        let from = match rows {
            Rows::Table(name) => sql::table(name)?,
            Rows::Query(query) => sql::subquery(query)?,
        } + " AS source";
        let statement = match (session.wait(session.client.prepare(&format!("SELECT * FROM {from}"))), rows) {
            (Err(error), Rows::Table(name)) if error.code() == Some(&SqlState::UNDEFINED_TABLE) => {
                return Err(missing(session, name));
            }
            (statement, _) => statement.map_err(failure)?,
        };
        if !statement.params().is_empty() {
            return Err(Error::config("`query` has a parameter, such as `$1`")
                .remedy("Leave it out: Tailrace adds the condition on the cursor itself."));
        }
        Ok(Self { from, columns: statement.columns().iter().map(Column::new).collect() })
    }

    pub fn names(&self) -> Vec<String> {
        self.columns.iter().map(|column| column.name.clone()).collect()
    }

    pub fn column(&self, name: &str) -> Result<&Column> {
        let mut found = self.columns.iter().filter(|column| column.name == name);
        match (found.next(), found.next()) {
            (Some(column), None) => Ok(column),
            (Some(_), Some(_)) => Err(Error::config(format!("`query` has two columns named `{}`", printable(name)))
                .remedy("Rename one with AS.")),
            (None, _) => {
                let near = nearest(name, self.columns.iter().map(|column| column.name.as_str()));
                let remedy = suggest(near, &format!("It has: {}.", printable(&self.names().join(", "))));
                Err(Error::config(format!("the source has no column `{}`", printable(name))).remedy(remedy))
            }
        }
    }

    pub fn pick(&self, names: &[String]) -> Result<Vec<Column>> {
        names.iter().map(|name| self.column(name).cloned()).collect()
    }

    /// A query for some expressions and then `fields`, as a [`Stream`](super::Stream) reads them.
    pub fn select(&self, fields: &[Column], leading: &[String], condition: &str) -> String {
        let list: Vec<_> = leading.iter().cloned().chain(fields.iter().map(Column::wire)).collect();
        format!("SELECT {} FROM {} WHERE {condition}", list.join(", "), self.from)
    }
}

fn missing(session: &Session, name: &str) -> Error {
    // The failed statement has spoilt the transaction.
    let tables = session.rows("ROLLBACK").and_then(|_| session.rows(TABLES)).unwrap_or_default();
    let tables = || tables.iter().filter_map(|row| get::<&str>(row, 0).ok());
    let elsewhere = tables().find(|table| table.split_once('.').is_some_and(|(_, bare)| bare == name));
    let remedy = suggest(
        elsewhere.or_else(|| nearest(name, tables())),
        "Write `name` or `schema.name`, in the case that the database has it, and check the database in `url`.",
    );
    Error::config(format!("the database has no table or view `{}`", printable(name))).remedy(remedy)
}

fn suggest(near: Option<&str>, otherwise: &str) -> String {
    near.map_or_else(|| otherwise.into(), |near| format!("Did you mean `{}`?", printable(near)))
}
