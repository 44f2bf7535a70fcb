//! What the cursor remembers of one file, and the text in which that is stored.

use twox_hash::XxHash3_64;

use super::store::Stat;

/// The most bytes at the start of a file that help to find its mark.
pub const HEAD_BYTES: usize = 1 << 16;
/// The first word of a stored mark. A change to the words after it, or to what is hashed, takes a new one.
const VERSION: &str = "1";

/// How much of a file has been consumed, and what that was. The default is the start.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub struct Position {
    /// The bytes, after decompression and as UTF-8, up to the end of a record; in Parquet, all of them.
    pub length: u64,
    /// Their XXH3-128 hash.
    pub hash: u128,
    /// See [`head_hash`]. With it, finding a file's marks doesn't mean trying every mark.
    pub head: u64,
    /// In a Parquet file that is partly consumed, the rows that are; otherwise 0.
    pub rows: u64,
}

impl Position {
    /// Orders positions in one file.
    pub fn reach(self) -> (u64, u64) {
        (self.length, self.rows.wrapping_sub(1))
    }
}

/// The hash of as much of the first `length` bytes as is a power of two and lies in the file's `head`.
pub fn head_hash(head: &[u8], length: u64) -> Option<u64> {
    Some(XxHash3_64::oneshot(head.get(..1 << length.min(HEAD_BYTES as u64).checked_ilog2()?)?))
}

/// What lies past a mark's position.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum State {
    /// Nothing.
    Done,
    /// Perhaps rows.
    More,
    /// An unfinished end, which is left alone until this time in nanoseconds unless the file changes.
    Waits(i64),
    /// Something that can't be read.
    Stuck,
}

/// One file's entry in the cursor.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Mark {
    pub position: Position,
    /// Shared by a file, its later names and its copies.
    pub lineage: u64,
    pub state: State,
    /// The file when `state` was found.
    pub stat: Stat,
    /// Whether `stat` was old enough that any later change must show in it.
    pub trusted: bool,
    /// Whether the file has been seen to grow.
    pub grew: bool,
}

impl Mark {
    /// The stored form: a version, then numbers in hex.
    pub fn encode(&self) -> String {
        let Self { position: Position { length, hash, head, rows }, lineage, stat, .. } = self;
        let Stat { size, modified, touched, identity } = stat;
        let (state, until) = match self.state {
            State::Done => (0, 0),
            State::More => (1, 0),
            State::Waits(until) => (2, until),
            State::Stuck => (3, 0),
        };
        let flags = u8::from(self.trusted) | u8::from(self.grew) << 1;
        format!(
            "{VERSION} {length:x} {hash:x} {head:x} {rows:x} {lineage:x} {state} {until:x} \
             {size:x} {modified:x} {touched:x} {identity:x} {flags:x}"
        )
    }

    /// Reads the stored form, if it is one that this version knows.
    pub fn decode(text: &str) -> Option<Self> {
        let mut words = text.strip_prefix(VERSION)?.strip_prefix(' ')?.split(' ');
        let mut next = || u128::from_str_radix(words.next()?, 16).ok();
        let position = Position { length: next()? as u64, hash: next()?, head: next()? as u64, rows: next()? as u64 };
        let lineage = next()? as u64;
        let state = match (next()?, next()?) {
            (0, _) => State::Done,
            (1, _) => State::More,
            (2, until) => State::Waits(until as i64),
            (3, _) => State::Stuck,
            _ => return None,
        };
        let stat =
            Stat { size: next()? as u64, modified: next()? as i64, touched: next()? as i64, identity: next()? as u64 };
        let flags = next()?;
        Some(Self { position, lineage, state, stat, trusted: flags & 1 != 0, grew: flags & 2 != 0 })
    }
}
