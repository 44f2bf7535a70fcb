//! Cuts a JSON or CSV file into runs of whole records, and judges its unfinished end.

use std::sync::Arc;
use std::time::Duration;

use tailrace_model::{Error, FileFormat};

use super::content::{Content, Stop};
use super::reading::{Ending, Portion};
use super::source::Source;
use super::task::{LONG_QUIET, Task};
use crate::format::{Extent, Frame, JsonLayout, Layout, Records, Skipper, TextRows, count_lines, find_header};
use crate::json::Scanner;
use crate::limits::{BLOCK_BYTES, ROW_BYTES};
use crate::shape::Rules;

/// A CSV row with no line end looks whole, so it waits only this long unless there are signs of a writer.
pub const SHORT_QUIET: Duration = Duration::from_secs(1);
/// Writers that buffer leave files that are a multiple of this long.
const PAGE_BYTES: u64 = 4096;
/// How much of a row past the limit is kept with its reject.
const KEPT_BYTES: usize = 1 << 16;
const OVERSIZED: &str = "the row is larger than the limit of 8 MiB, or is never closed; only its start is kept here";

/// A text file, open past its header and past what was consumed before.
pub struct TextFile {
    content: Content,
    layout: Arc<Layout>,
    scanner: Scanner,
    /// The line on which the buffer starts.
    line: u64,
    transcoded: bool,
}

impl TextFile {
    pub fn open(
        source: &Source,
        task: &Task,
        mut content: Content,
        rules: Option<&Rules>,
        notices: &mut Vec<String>,
    ) -> Result<Self, Ending> {
        content.fill(BLOCK_BYTES);
        check_is_text(&content.buffer).map_err(Ending::stuck)?;
        let mut skipped = task.start.length;
        let layout = if content.format == FileFormat::Json {
            Layout::Json(JsonLayout::of(&content.buffer))
        } else {
            let Some(header) = find_header(&content.buffer, source.delimiter, rules).map_err(Ending::stuck)? else {
                return Err(Ending::stopped(
                    task,
                    content.stop.as_ref().unwrap_or(&Stop::Broken("it has no header".into())),
                ));
            };
            if header.end == BLOCK_BYTES {
                return Err(Ending::stuck(Error::data("its header is longer than the limit of 1 MiB")));
            }
            if skipped == 0 {
                skipped = header.end as u64;
                notices.extend(header.notices);
                if content.stop == Some(Stop::Whole) && content.buffer[header.end..].trim_ascii().is_empty() {
                    notices.push("it has a header and no rows".into());
                }
            }
            Layout::Csv(header.csv)
        };
        let mut line = 1;
        let reached = content.consume_to(skipped, |text, length| line += count_lines(text, 0..length));
        if !reached || (task.start.length > 0 && content.trail.hash() != task.start.hash) {
            return Err(Ending::changed());
        }
        Ok(Self {
            content,
            layout: layout.into(),
            scanner: Scanner::default(),
            line,
            transcoded: source.encoding.is_some(),
        })
    }

    pub fn stored(&self) -> u64 {
        self.content.stored()
    }

    pub fn next(&mut self, task: &Task, budget: usize) -> Result<Portion, Ending> {
        let mut last = false;
        loop {
            let (extents, open) = self.frame(budget, last);
            if !extents.is_empty() {
                return Ok(self.take(extents));
            }
            let unfinished = self.content.buffer.len() - open;
            match self.content.stop.clone() {
                _ if unfinished > ROW_BYTES => return Ok(self.take_oversized(open)),
                None if open > BLOCK_BYTES / 2 => self.skip(open),
                None => self.content.fill((2 * self.content.buffer.len()).clamp(BLOCK_BYTES, open + ROW_BYTES + 1)),
                Some(Stop::Whole) if self.lacks_bracket() => {
                    return Err(Ending::cut(task, "its array is never closed"));
                }
                Some(Stop::Whole) if unfinished > 0 && !last => match task.quiet_at(self.patience(task, open)) {
                    Some(until) => return Err(Ending::waits(until)),
                    None => last = true,
                },
                Some(stop) => return Err(Ending::stopped(task, &stop)),
            }
        }
    }

    /// The records at the start of the buffer, and where the first that is left out may start.
    fn frame(&mut self, budget: usize, last: bool) -> (Vec<Extent>, usize) {
        let most = self.layout.block_records();
        let mut extents = Vec::new();
        let mut at = 0;
        while at < budget && extents.len() < most {
            match self.layout.frame(&self.content.buffer, at, last, &mut self.scanner) {
                Frame::Record(range, fault) => {
                    at = range.end;
                    extents.push(Extent { range, fault });
                }
                Frame::Open(start) => return (extents, start),
            }
        }
        (extents, at)
    }

    fn skip(&mut self, length: usize) {
        self.line += count_lines(&self.content.buffer, 0..length);
        self.content.consume(length);
    }

    fn take(&mut self, extents: Vec<Extent>) -> Portion {
        let length = extents.last().map_or(0, |extent| extent.range.end);
        let (before, first_line, text) = (self.content.trail.clone(), self.line, self.content.buffer.slice(..length));
        self.skip(length);
        let rows = TextRows { layout: self.layout.clone(), text, extents, first_line, transcoded: self.transcoded };
        Portion { records: Records::Text(rows), after: self.content.trail.position(), before: Some(before.into()) }
    }

    /// Takes the start of a record that is past the limit, and passes over the rest without keeping it.
    fn take_oversized(&mut self, start: usize) -> Portion {
        let by_brackets = matches!(*self.layout, Layout::Json(JsonLayout::Objects | JsonLayout::Array));
        let mut skipper = if by_brackets { Skipper::brackets() } else { Skipper::line() };
        let kept = skipper.end(&self.content.buffer[start..start + KEPT_BYTES]);
        let range = start..start + kept.unwrap_or(KEPT_BYTES).max(1);
        let mut portion = self.take(vec![Extent { range, fault: Some(OVERSIZED) }]);
        let mut found = kept.is_some();
        while !found && !self.content.buffer.is_empty() {
            let end = skipper.end(&self.content.buffer);
            found = end.is_some();
            self.skip(end.unwrap_or(self.content.buffer.len()));
            self.content.fill(BLOCK_BYTES);
        }
        portion.after = self.content.trail.position();
        portion
    }

    fn lacks_bracket(&self) -> bool {
        let last = self.content.buffer.trim_ascii_end().last().copied();
        matches!(*self.layout, Layout::Json(JsonLayout::Array)) && last.unwrap_or(self.content.trail.last_byte) != b']'
    }

    /// How long the file must be quiet before the record at `start`, which has no end, is taken as it is.
    fn patience(&self, task: &Task, start: usize) -> Duration {
        match *self.layout {
            Layout::Json(_) if JsonLayout::is_incomplete(&self.content.buffer[start..]) => LONG_QUIET,
            Layout::Json(_) => Duration::ZERO,
            Layout::Csv(_) if self.content.compressed => Duration::ZERO,
            Layout::Csv(_) if task.grew || task.entry.stat.size.is_multiple_of(PAGE_BYTES) => LONG_QUIET,
            Layout::Csv(_) => SHORT_QUIET,
        }
    }
}

/// Refuses what would otherwise be set aside as thousands of senseless rows.
fn check_is_text(start: &[u8]) -> Result<(), Error> {
    let start = &start[..start.len().min(64)];
    if start.starts_with(b"PK\x03\x04") || start.starts_with(b"\xd0\xcf\x11\xe0") {
        return Err(Error::data("it is a zip archive or a spreadsheet").remedy("Unpack it, or save it as CSV."));
    }
    if start.iter().filter(|&&byte| byte == 0).count() > start.len() / 4 {
        return Err(Error::data("it is not UTF-8 text")
            .remedy("If it is UTF-16 with no byte-order mark, set `encoding = \"utf-16le\"` in the source."));
    }
    Ok(())
}
