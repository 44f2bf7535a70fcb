//! A pipeline's `source`: files, here or in a bucket, or a database's rows.

use std::path::Path;
use std::time::Duration;

use serde::Serialize;
use tailrace_model::{Error, Files, Query, Result, Rewritten, Rows, WriteMode};

use super::section::Section;
use super::units::duration;

const SETTLE: Duration = Duration::from_secs(5);
const RECHECK: Duration = Duration::from_secs(7 * 86_400);

/// Where a pipeline's rows come from.
#[derive(Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Source {
    /// Files.
    Files {
        /// The bucket that holds them, unless they are on this machine.
        connection: Option<String>,
        /// Which files, and how to read them.
        #[serde(flatten)]
        files: Files,
    },
    /// A table or query.
    Database {
        /// The database.
        connection: String,
        /// Which rows, and how to follow them.
        #[serde(flatten)]
        query: Query,
    },
}

/// What a source's settings depend on.
pub(super) struct Context<'a> {
    pub base: &'a Path,
    pub connections: &'a [String],
    pub mode: WriteMode,
    pub extras_declared: bool,
}

impl Source {
    /// The connection that it is read through.
    pub fn connection(&self) -> Option<&str> {
        match self {
            Self::Files { connection, .. } => connection.as_deref(),
            Self::Database { connection, .. } => Some(connection),
        }
    }

    pub(super) fn read(section: &mut Section, context: &Context) -> Option<Self> {
        let is_database =
            section.has("table") || section.has("query") || (section.has("connection") && !section.has("files"));
        if !is_database {
            let connection = section.name_among("connection", context.connections);
            return Some(Self::Files { connection, files: files(section, context)? });
        }
        let connection = section.require("connection", "\"CONNECTION\"").name_among("connection", context.connections);
        if !section.has("query") {
            section.require("table", "\"events\", or else `query` or `files`");
        }
        let rows = match (section.parsed("table", filled), section.parsed("query", filled)) {
            (Some(_), Some(_)) => {
                section.report(
                    "query",
                    Error::config("`table` and `query` can't both be set").remedy("Keep one of the two."),
                );
                None
            }
            (table, query) => table.map(Rows::Table).or(query.map(Rows::Query)),
        };
        let cursor = section.parsed("cursor", filled);
        let settle = section.parsed("settle", duration).unwrap_or(SETTLE);
        let recheck = section.parsed("recheck", duration).unwrap_or(RECHECK);
        let query = Query { rows: rows?, cursor, extras_declared: context.extras_declared, settle, recheck };
        Some(Self::Database { connection: connection?, query })
    }
}

fn files(section: &mut Section, context: &Context) -> Option<Files> {
    // Merging a row a second time changes nothing, so a file that was saved again can simply be sent again.
    let rewritten = if context.mode == WriteMode::Merge { Rewritten::Send } else { Rewritten::Hold };
    let pattern =
        section.require("files", "\"data/*.ndjson\"").parsed("files", |pattern| match pattern.split_once("://") {
            Some(("s3" | "gs", _)) => Err(Error::config("can't be a URL").remedy(
                "Declare the bucket as a connection, and write source = { connection = \"NAME\", files = \"PATH\" }.",
            )),
            _ => filled(pattern),
        });
    Some(Files {
        base: context.base.into(),
        format: section.choice("format"),
        delimiter: section.parsed("delimiter", delimiter),
        encoding: section.parsed("encoding", |label| tailrace_data::encoding(label).map(|_| label.to_owned())),
        rewritten: section.choice("rewritten").unwrap_or(rewritten),
        pattern: pattern?,
    })
}

fn filled(text: &str) -> Result<String> {
    if text.trim().is_empty() { Err(Error::config("must not be empty")) } else { Ok(text.to_owned()) }
}

fn delimiter(written: &str) -> Result<char> {
    let single = if matches!(written, "\\t" | "tab") { Some('\t') } else { written.parse().ok() };
    let single = single.ok_or_else(|| {
        Error::config(format!("{written:?} can't separate fields")).remedy("Give one ASCII character, or \"tab\".")
    })?;
    tailrace_data::delimiter(single).map(char::from)
}
