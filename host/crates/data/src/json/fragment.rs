//! A stretch of scanned JSON, which is written out by copying it around its edits.

use std::ops::Range;

use tailrace_model::Changes;

use super::write_instant;
use crate::time::Instant;

/// A change to the scanned text between two offsets.
#[derive(Clone, Copy, Debug)]
pub struct Edit {
    pub start: usize,
    pub end: usize,
    pub action: Action,
}

/// What an [`Edit`] does.
#[derive(Clone, Copy, Debug)]
pub enum Action {
    /// Drops white space.
    Space,
    /// Drops a member whose key comes again.
    Duplicate,
    /// Puts a number in quotes.
    WideNumber,
    /// Replaces half a surrogate pair.
    BrokenSurrogate,
    /// Replaces a string with this instant's UTC wall-clock text.
    Instant(Instant),
}

/// Part of a valid JSON text, with the edits that fall in it in order.
#[derive(Clone, Debug)]
pub struct Fragment<'a> {
    pub(super) text: &'a str,
    pub(super) range: Range<usize>,
    pub(super) edits: &'a [Edit],
}

impl<'a> Fragment<'a> {
    /// The text as the source has it.
    pub fn raw(&self) -> &'a str {
        &self.text[self.range.clone()]
    }

    /// Appends the edited text, and counts the changes.
    pub fn write(&self, out: &mut Vec<u8>, changes: &mut Changes) {
        let text = self.text.as_bytes();
        let mut at = self.range.start;
        for edit in self.edits {
            // An edit inside a dropped member went with it.
            if edit.start < at {
                continue;
            }
            out.extend_from_slice(&text[at..edit.start]);
            at = edit.end;
            match edit.action {
                Action::Space => {}
                Action::Duplicate => changes.duplicate_keys += 1,
                Action::WideNumber => {
                    changes.wide_numbers += 1;
                    out.push(b'"');
                    out.extend_from_slice(&text[edit.start..edit.end]);
                    out.push(b'"');
                }
                Action::BrokenSurrogate => {
                    changes.broken_surrogates += 1;
                    out.extend_from_slice("\u{fffd}".as_bytes());
                }
                Action::Instant(instant) => write_instant(instant, out),
            }
        }
        out.extend_from_slice(&text[at..self.range.end]);
    }
}
