//! The cursor as it is stored. Each part is a mark of its own, so that a small change is a small write.

use std::collections::BTreeMap;

use tailrace_model::{Advance, Cursor, Error, ErrorKind, Result, Span};

/// Raise it when the spelling of a mark changes, or how rows are hashed.
const VERSION: &str = "1";

/// Tells one set of rows from another. The hashes are summed, since a XOR would cancel rows that are alike.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub struct Count {
    pub rows: i64,
    pub hashes: i64,
}

impl Count {
    pub fn add(&mut self, other: Self) {
        self.rows = self.rows.saturating_add(other.rows);
        self.hashes = self.hashes.wrapping_add(other.hashes);
    }
}

/// Passed rows, from `start` to the start of the next range, or to the cursor.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Range {
    pub start: i64,
    pub count: Count,
    /// The server's clock when the range was passed.
    pub passed_at: i64,
    /// The server's next transaction id at that time.
    pub next_writer: i64,
    /// Whether it has lost rows, which may hide that it gained fewer.
    pub shrunk: bool,
}

#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub struct Marks {
    /// The first tick that is not passed; `None` if none is.
    pub to: Option<i64>,
    /// In order, and touching.
    pub ranges: Vec<Range>,
    /// The rows whose cursor value is NULL, by the bucket that their hash falls in.
    pub nulls: BTreeMap<i64, Count>,
    /// Ticks ahead of the cursor where delivered rows may be, as when a NULL has been given a value.
    pub doubts: Vec<Span>,
    /// The server's clock when every shrunk range was last sent again.
    pub flushed_at: Option<i64>,
    /// Whether the last plan overlapped, so that the next must not.
    pub repaired: bool,
}

impl Marks {
    pub fn read(cursor: &Cursor) -> Result<Self> {
        let mut marks = Self::default();
        let known = cursor.0.is_empty() || cursor.0.get("version").is_some_and(|version| version == VERSION);
        if !known || cursor.0.iter().try_for_each(|(name, mark)| marks.read_one(name, mark)).is_none() {
            return Err(Error::new(ErrorKind::Held, "the stored cursor is not one that this version can read")
                .remedy("Run the version of Tailrace that wrote the state, or a later one."));
        }
        marks.ranges.sort_by_key(|range| range.start);
        marks.doubts.sort_by_key(|doubt| doubt.start);
        Ok(marks)
    }

    fn read_one(&mut self, name: &str, mark: &str) -> Option<()> {
        let mut words = name.split(' ').chain(mark.split(' '));
        let kind = words.next()?;
        match (kind, &words.map(|word| word.parse().ok()).collect::<Option<Vec<i64>>>()?[..]) {
            ("version", _) => {}
            ("to", &[tick]) => self.to = Some(tick),
            ("range", &[start, rows, hashes, passed_at, next_writer, shrunk]) => {
                let count = Count { rows, hashes };
                self.ranges.push(Range { start, count, passed_at, next_writer, shrunk: shrunk != 0 });
            }
            ("nulls", &[bucket, rows, hashes]) => self.nulls.extend([(bucket, Count { rows, hashes })]),
            ("doubt", &[start, end]) => self.doubts.push(Span { start, end }),
            ("flushed", &[time]) => self.flushed_at = Some(time),
            ("repaired", _) => self.repaired = true,
            _ => return None,
        }
        Some(())
    }

    fn write(&self) -> BTreeMap<String, String> {
        let mut marks = BTreeMap::from([("version".to_owned(), VERSION.to_owned())]);
        marks.extend(self.to.map(|tick| ("to".into(), tick.to_string())));
        marks.extend(self.flushed_at.map(|time| ("flushed".into(), time.to_string())));
        marks.extend(self.repaired.then(|| ("repaired".into(), "1".into())));
        for &Range { start, count: Count { rows, hashes }, passed_at, next_writer, shrunk } in &self.ranges {
            let mark = format!("{rows} {hashes} {passed_at} {next_writer} {}", u8::from(shrunk));
            marks.insert(format!("range {start}"), mark);
        }
        for (bucket, Count { rows, hashes }) in &self.nulls {
            marks.insert(format!("nulls {bucket}"), format!("{rows} {hashes}"));
        }
        marks.extend(self.doubts.iter().map(|doubt| (format!("doubt {}", doubt.start), doubt.end.to_string())));
        marks
    }

    /// The least change that turns `cursor` into these marks.
    pub fn advance_from(&self, cursor: &Cursor) -> Advance {
        if cursor.0.is_empty() && *self == Self::default() {
            return Advance::default();
        }
        let marks = self.write();
        let gone: Vec<_> = cursor.0.keys().filter(|&name| !marks.contains_key(name)).cloned().collect();
        let changed = marks.into_iter().filter(|(name, mark)| cursor.0.get(name) != Some(mark));
        Advance(
            changed.map(|(name, mark)| (name, Some(mark))).chain(gone.into_iter().map(|name| (name, None))).collect(),
        )
    }
}
