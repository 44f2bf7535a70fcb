//! Results on stdout, as text or JSON, and everything else on stderr. All text passes through [`printable`].

use std::io::Write;
use std::process::ExitCode;

use indicatif::MultiProgress;
use jiff::Timestamp;
use serde::Serialize;
use tailrace::model::printable;
use tailrace::{Error, ErrorKind, Result};

/// How a command ended, from best to worst.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub enum Exit {
    Done,
    RowsSetAside,
    Failed,
    Usage,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(match exit {
            Exit::Done => 0,
            Exit::Failed => 1,
            Exit::Usage => 2,
            Exit::RowsSetAside => 3,
        })
    }
}

impl From<&Error> for Exit {
    fn from(error: &Error) -> Self {
        if error.kind == ErrorKind::Config { Self::Usage } else { Self::Failed }
    }
}

#[derive(Clone)]
pub struct Output {
    json: bool,
    /// Draws only on a terminal.
    pub bars: MultiProgress,
}

impl Output {
    pub fn new(json: bool) -> Self {
        Self { json, bars: MultiProgress::new() }
    }

    /// Prints a command's result: `value` as JSON, or else whatever `text` prints.
    pub fn result(&self, value: &impl Serialize, text: impl FnOnce()) -> Result<Exit> {
        if self.json {
            self.stdout(&serde_json::to_string_pretty(value).map_err(Error::bug)?);
        } else {
            text();
        }
        Ok(Exit::Done)
    }

    /// A line of the result in text form.
    pub fn line(&self, text: impl AsRef<str>) {
        if !self.json {
            self.stdout(&printable(text.as_ref()));
        }
    }

    pub fn table(&self, header: &[impl AsRef<str>], rows: impl IntoIterator<Item = Vec<String>>) {
        let mut table = comfy_table::Table::new();
        table.load_preset(comfy_table::presets::NOTHING).set_header(header.iter().map(|name| printable(name.as_ref())));
        table.add_rows(rows.into_iter().map(|row| row.iter().map(|cell| printable(cell)).collect::<Vec<_>>()));
        table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
        self.stdout(&table.trim_fmt());
    }

    /// A line for the person watching, which is no part of the result.
    pub fn note(&self, text: impl AsRef<str>) {
        self.bars.suspend(|| _ = writeln!(std::io::stderr(), "{}", printable(text.as_ref())));
    }

    /// Explains an error on stderr.
    pub fn explain(&self, error: &Error) {
        format!("error: {}", error.message).lines().for_each(|line| self.note(line));
        error.remedy.lines().for_each(|line| self.note(format!("  {line}")));
    }

    /// Ends a command that has no result.
    pub fn fail(&self, error: &Error) -> Exit {
        self.explain(error);
        _ = self.result(&serde_json::json!({"error": error}), || ());
        error.into()
    }

    fn stdout(&self, text: &str) {
        let written = self.bars.suspend(|| writeln!(std::io::stdout(), "{text}"));
        // A reader such as `head` may leave early, and the work goes on. Any other loss of the result is a failure.
        if let Some(error) = written.err().filter(|error| error.kind() != std::io::ErrorKind::BrokenPipe) {
            self.note(format!("error: the result can't be written: {error}"));
            std::process::exit(1);
        }
    }
}

/// A time to the second, in UTC.
pub fn time(at: Timestamp) -> String {
    at.strftime("%Y-%m-%d %H:%M:%SZ").to_string()
}

/// A time given in microseconds since 1970.
pub fn instant(micros: i64) -> String {
    Timestamp::from_microsecond(micros).map(time).unwrap_or_default()
}

/// An enum's variant as JSON names it.
pub fn word(variant: impl Serialize) -> String {
    cell(&serde_json::json!(variant))
}

/// A value in a table.
pub fn cell(value: &serde_json::Value) -> String {
    match value {
        serde_json::Value::Null => "NULL".into(),
        serde_json::Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// The start of a text that may be too long to show.
pub fn brief(text: &str, chars: usize) -> String {
    text.char_indices().nth(chars).map_or_else(|| text.into(), |(end, _)| format!("{}…", &text[..end]))
}
