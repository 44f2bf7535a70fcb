//! A look at a changed file: which consumed contents it begins with.

use std::io;

use tailrace_model::FileFormat;
use twox_hash::XxHash3_128;

use super::content::{Content, Stop};
use super::ledger::Ledger;
use super::mark::{HEAD_BYTES, Mark, head_hash};
use super::source::Source;
use super::store::Entry;

/// How far past a mark a probe looks.
const GLANCE_BYTES: usize = 4096;

/// What a glance past a position shows.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Rest {
    /// No record.
    Blank,
    /// So little that there may be no whole record.
    Little,
    Plenty,
}

/// A mark whose content a file begins with.
#[derive(Clone, Copy)]
pub struct Match {
    pub mark: Mark,
    pub rest: Rest,
}

/// What a look at a file found.
pub struct Probe {
    /// Shortest first.
    pub matches: Vec<Match>,
    /// What the file holds from its start.
    pub all: Rest,
    /// Equal for files that may be copies of each other.
    pub fingerprint: u128,
    /// Whether it starts as the last file of its name did.
    pub shares_head: bool,
    /// Whether it could be an unfinished copy of a known file.
    pub may_be_partial: bool,
}

impl Probe {
    /// Looks at a file. Gives the reason instead if it stops before it can be told from the known contents.
    pub fn new(source: &Source, entry: &Entry, ledger: &Ledger) -> io::Result<Result<Self, Stop>> {
        let mut content = Content::open(source, entry)?;
        let head = content.trail.head.clone();
        let own = ledger.by_name(&entry.name).map(|mark| mark.position);
        let mut probe = Self {
            matches: Vec::new(),
            all: rest(&mut content),
            fingerprint: XxHash3_128::oneshot(&head),
            shares_head: own.is_some_and(|own| head_hash(&head, own.length) == Some(own.head)),
            may_be_partial: false,
        };
        let mut fell_short = false;
        for length in ledger.lengths(&head) {
            fell_short = !content.consume_to(length, |_, _| ());
            if fell_short {
                break;
            }
            let Some(&mark) = ledger.by_hash(content.trail.hash()) else { continue };
            let rest = rest(&mut content);
            if is_between_records(&content) {
                probe.matches.push(Match { mark, rest: if mark.position.rows > 0 { Rest::Plenty } else { rest } });
            }
        }
        probe.may_be_partial = fell_short && head.len() == HEAD_BYTES;
        let undecided = fell_short || (probe.matches.is_empty() && head.len() < HEAD_BYTES);
        Ok(content.stop.filter(|stop| undecided && *stop != Stop::Whole).map_or(Ok(probe), Err))
    }

    /// Whether the file begins with a mark's content.
    pub fn begins_with(&self, mark: &Mark) -> bool {
        self.matches.iter().any(|found| found.mark.position.hash == mark.position.hash)
    }
}

/// A CSV row that goes on past a mark is not the row that was consumed, and Parquet has no tail.
fn is_between_records(content: &Content) -> bool {
    let is_line_end = |byte: u8| matches!(byte, b'\n' | b'\r');
    match (content.format, content.buffer.first()) {
        (_, None) | (FileFormat::Json, _) => true,
        (FileFormat::Csv, Some(&next)) => is_line_end(next) || is_line_end(content.trail.last_byte),
        (FileFormat::Parquet, Some(_)) => false,
    }
}

fn rest(content: &mut Content) -> Rest {
    content.fill(GLANCE_BYTES);
    let text = content.buffer.trim_ascii();
    match (&content.stop, content.format) {
        (None, _) => Rest::Plenty,
        (Some(Stop::Whole), FileFormat::Parquet) if content.buffer.is_empty() => Rest::Blank,
        (Some(Stop::Whole), FileFormat::Parquet) if text.ends_with(b"PAR1") => Rest::Plenty,
        (Some(Stop::Whole), format) if text.is_empty() || (format == FileFormat::Json && text == b"]") => Rest::Blank,
        (_, FileFormat::Csv) if memchr::memchr2(b'\n', b'\r', text).is_some() => Rest::Plenty,
        (_, FileFormat::Json) if text.starts_with(b"{") && content.buffer.ends_with(b"}\n") => Rest::Plenty,
        _ => Rest::Little,
    }
}
