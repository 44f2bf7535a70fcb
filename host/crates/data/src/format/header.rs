//! Finds a CSV file's separator and header, below any title rows.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use tailrace_model::{Error, Result, count};

use super::csv::Csv;
use super::layout::Frame;
use crate::limits::COLUMNS;
use crate::shape::Rules;

const DELIMITERS: [u8; 4] = *b",;\t|";
/// How far down the header may be.
const SEARCHED_ROWS: usize = 50;

/// A file's header.
pub struct Header {
    pub csv: Csv,
    /// Where it ends in the text.
    pub end: usize,
    /// What the operator should know of how it was read.
    pub notices: Vec<String>,
}

/// A row that may be the header, if its separator is this one.
struct Candidate {
    delimiter: u8,
    row: usize,
    range: Range<usize>,
    names: Vec<String>,
    named: usize,
    /// What [`Rules::header_score`] makes of the names.
    score: (usize, usize),
}

/// Finds the header in the start of a text: the first row that names the most of the fields that `rules` want, or else
/// the first with as many cells as the row below it.
pub fn find_header(text: &[u8], delimiter: Option<u8>, rules: Option<&Rules>) -> Result<Option<Header>> {
    let (declared, start) = sep_line(text);
    let delimiters = delimiter.or(declared).map_or(DELIMITERS.to_vec(), |delimiter| vec![delimiter]);
    let mut readers: Vec<_> =
        delimiters.into_iter().map(|delimiter| candidates(text, start, delimiter, rules)).collect();
    let wanted = rules.map_or(0, Rules::required_fields);
    let mut all: Vec<Candidate> = Vec::new();
    for _ in 0..SEARCHED_ROWS {
        all.extend(readers.iter_mut().filter_map(Iterator::next));
        if all.iter().any(|candidate| candidate.score.0 >= wanted && candidate.score.1 >= 2) {
            break;
        }
    }
    let is_regular = |candidate: &Candidate| {
        let below = all.iter().find(|other| other.delimiter == candidate.delimiter && other.row == candidate.row + 1);
        candidate.named >= 2 && below.is_none_or(|below| below.names.len() == candidate.names.len())
    };
    let best = all.iter().rev().max_by_key(|candidate| {
        (candidate.score, is_regular(candidate), std::cmp::Reverse(candidate.row), candidate.named)
    });
    best.map(|best| header(text, best)).transpose()
}

/// The separator that Excel's `sep=;` line declares, and where that line ends.
fn sep_line(text: &[u8]) -> (Option<u8>, usize) {
    let line = &text[..super::layout::line_end(text, 0).unwrap_or(text.len())];
    match line.strip_prefix(b"\"").unwrap_or(line) {
        [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', delimiter, ..] if delimiter.is_ascii() => {
            (Some(*delimiter), line.len())
        }
        _ => (None, 0),
    }
}

fn candidates(text: &[u8], mut at: usize, delimiter: u8, rules: Option<&Rules>) -> impl Iterator<Item = Candidate> {
    let csv = Csv { delimiter, ..Csv::default() };
    (0..).map_while(move |row| {
        let Frame::Record(range, fault) = csv.frame(text, at, true) else { return None };
        at = range.end;
        let line = String::from_utf8_lossy(&text[range.clone()]);
        let cells = csv.cells(&line).take(if fault.is_some() { 1 } else { COLUMNS + 1 });
        let names: Vec<String> = cells.map(|cell| cell.trim().into()).collect();
        let named = names.iter().filter(|name| !name.is_empty()).count();
        let score = rules.map_or((0, 0), |rules| rules.header_score(&names));
        Some(Candidate { delimiter, row, range, names, named, score })
    })
}

fn header(text: &[u8], found: &Candidate) -> Result<Header> {
    let Ok(line) = std::str::from_utf8(&text[found.range.clone()]) else {
        return Err(Error::data("its header is not valid UTF-8")
            .remedy("Save it as UTF-8, or set `encoding` in the source, such as `encoding = \"windows-1252\"`."));
    };
    if found.names.len() > COLUMNS {
        return Err(Error::data(format!("it has more than the limit of {}", count(COLUMNS as u64, "column"))));
    }
    let mut notices = Vec::new();
    if found.row > 0 {
        notices.push(format!("skipped {} above the header", count(found.row as u64, "row")));
    }
    let separators = line.bytes().filter(|&byte| byte == found.delimiter).count();
    let csv = Csv {
        delimiter: found.delimiter,
        header: line.into(),
        names: distinct(&found.names, &mut notices),
        width: found.names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1),
        padded: separators > 0
            && line.as_bytes().windows(2).filter(|pair| *pair == [found.delimiter, b' ']).count() == separators,
    };
    Ok(Header { csv, end: found.range.end, notices })
}

/// Names the nameless `column_3`, and a second `price` `price_2`, so that no cell is lost.
fn distinct(names: &[String], notices: &mut Vec<String>) -> Vec<String> {
    let given: HashSet<&String> = names.iter().collect();
    let mut uses: HashMap<String, usize> = HashMap::new();
    let rename = |(at, name): (usize, &String)| {
        let base = if name.is_empty() { format!("column_{}", at + 1) } else { name.clone() };
        let uses = uses.entry(base.clone()).or_default();
        loop {
            *uses += 1;
            let new = if *uses == 1 { base.clone() } else { format!("{base}_{uses}") };
            if new == *name || !given.contains(&new) {
                if new != *name && !name.is_empty() && notices.len() < 10 {
                    notices.push(format!("the header has `{name}` more than once, so a later one is read as `{new}`"));
                }
                return new;
            }
        }
    };
    names.iter().enumerate().map(rename).collect()
}
