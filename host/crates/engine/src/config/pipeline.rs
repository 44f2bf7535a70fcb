//! A `[pipelines.NAME]` table.

use std::path::Path;

use serde::{Deserialize, Serialize};
use tailrace_model::{Error, Files, Result, Rewritten, Shape, WriteMode};

use super::section::Section;
use super::{shape, unknown};

/// One source, delivered to one table.
#[derive(Clone, PartialEq, Serialize)]
pub struct Pipeline {
    /// Its name.
    pub name: String,
    /// Where its rows come from.
    pub source: Files,
    /// The connection that they go to.
    pub destination: String,
    /// How they change the table.
    pub mode: WriteMode,
    /// How records become rows, and the table that takes them.
    pub shape: Shape,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Events,
    Users,
}

impl Pipeline {
    pub(super) fn read(name: String, mut section: Section, base: &Path, connections: &[String]) -> Option<Self> {
        let kind = section.require("kind", "\"events\"").choice("kind");
        let (preset, mode) = match kind {
            Some(Kind::Users) => (Shape::users(), WriteMode::Merge),
            _ => (Shape::events(), WriteMode::Append),
        };
        let destination = section.require("destination", "\"CONNECTION\"").parsed("destination", |wanted| {
            let found = connections.iter().find(|name| *name == wanted).cloned();
            found.ok_or_else(|| unknown("connection", wanted, connections.iter().map(String::as_str)))
        });
        let has_source = section.require("source", "{ files = \"data/*.ndjson\" }").has_table("source");
        let mut source = section.section("source");
        if has_source {
            source.require("files", "\"data/*.ndjson\"");
        }
        let shape = shape::read(&mut section, &mut source, preset);
        let source = files(source, base, mode);
        kind?;
        Some(Self { name, source: source?, destination: destination?, mode, shape })
    }
}

fn files(mut section: Section, base: &Path, mode: WriteMode) -> Option<Files> {
    // Merging a row a second time changes nothing, so a file that was saved again can simply be sent again.
    let rewritten = if mode == WriteMode::Merge { Rewritten::Send } else { Rewritten::Hold };
    let pattern = section.parsed("files", |pattern| match pattern.trim() {
        "" => Err(Error::config("must name a file, a folder or a glob")),
        _ => Ok(pattern.to_owned()),
    });
    Some(Files {
        base: base.into(),
        format: section.choice("format"),
        delimiter: section.parsed("delimiter", delimiter),
        encoding: section.parsed("encoding", encoding),
        rewritten: section.choice("rewritten").unwrap_or(rewritten),
        pattern: pattern?,
    })
}

fn delimiter(written: &str) -> Result<char> {
    let single = if matches!(written, "\\t" | "tab") { Some('\t') } else { written.parse().ok() };
    single.filter(|&c: &char| c.is_ascii() && !"\"\r\n".contains(c)).ok_or_else(|| {
        Error::config(format!("{written:?} can't separate fields")).remedy("Give one ASCII character, or \"tab\".")
    })
}

fn encoding(label: &str) -> Result<String> {
    encoding_rs::Encoding::for_label_no_replacement(label.as_bytes()).map(|_| label.to_owned()).ok_or_else(|| {
        Error::config(format!("{label:?} is no text encoding")).remedy("Use a label such as windows-1252 or shift_jis.")
    })
}
