//! A plan's scan: the passed rows that go again, then the new ones in order, counted as they go by.

use tailrace_model::{Advance, Cursor, Piece, Result, Scan};

use super::clock::CALENDAR;
use super::marks::{Count, Marks, Range};
use super::ranges::{self, RANGE_ROWS};
use super::snapshot::Snapshot;
use crate::read::{Gathered, Stream, Tuple, unix_micros};

/// The ticks of the new rows.
#[derive(Clone, Copy)]
pub struct Stretch {
    pub from: Option<i64>,
    pub to: i64,
    /// Where the counted ranges begin. A first read doesn't count rows that are too old to be rechecked.
    pub counted_from: i64,
}

enum Phase {
    /// Sending passed rows, with the query for the new ones that follow.
    Again(Option<String>),
    New,
    Done,
}

pub struct Sweep {
    stream: Stream,
    phase: Phase,
    /// The cursor at the last place where a window could end.
    cursor: Cursor,
    to: Option<i64>,
    tally: Tally,
}

struct Tally {
    marks: Marks,
    /// The first range of the new rows, until one falls in it.
    first: Option<Range>,
    /// The tick of the last new row.
    last: Option<i64>,
    /// Whether the last piece ended among rows that tie.
    overdue: bool,
}

impl Sweep {
    /// `marks` is what holds once the passed rows that meet the condition `again` are delivered.
    pub fn new(snapshot: Snapshot, cursor: Cursor, marks: Marks, again: Option<String>, new: Option<Stretch>) -> Self {
        let Snapshot { source, fields, cursor: clock, hash, .. } = &snapshot;
        let again = again.map(|condition| source.select(fields, &[], &condition));
        let query = new.map(|Stretch { from, to, .. }| {
            let condition = format!("{} ORDER BY {}", clock.within(from, Some(to)), clock.column);
            source.select(fields, &[clock.tick(), hash.clone()], &condition)
        });
        let first = new.filter(|new| new.counted_from < new.to).map(|new| snapshot.range(new.counted_from));
        Self {
            to: new.map(|new| new.to).or(marks.to),
            tally: Tally { marks, first, last: None, overdue: false },
            stream: Stream::new(snapshot.session, snapshot.fields, again),
            phase: Phase::Again(query),
            cursor,
        }
    }

    fn place(&mut self, to: Option<i64>) -> Advance {
        self.tally.marks.to = to;
        let advance = self.tally.marks.advance_from(&self.cursor);
        self.cursor.apply(&advance);
        advance
    }
}

impl Scan for Sweep {
    fn next(&mut self) -> Result<Option<Piece>> {
        if let Phase::Again(query) = &mut self.phase
            && self.stream.is_done()
            && let Some(query) = query.take()
        {
            self.stream.follow_with(query);
            self.phase = Phase::New;
        }
        let mut pause = None;
        let batch = match &self.phase {
            Phase::Again(_) => self.stream.gather(Gathered::push)?,
            Phase::New => self.stream.gather(|piece, tuple| self.tally.offer(piece, tuple, &mut pause))?,
            Phase::Done => return Ok(None),
        };
        let follows = matches!(self.phase, Phase::Again(Some(_)));
        if follows && batch.num_rows() == 0 {
            return self.next();
        }
        let advance = if self.stream.is_done() && !follows {
            self.phase = Phase::Done;
            if let Some(first) = self.tally.first.take() {
                ranges::push(&mut self.tally.marks.ranges, first);
            }
            Some(self.place(self.to))
        } else {
            pause.map(|to| self.place(Some(to)))
        };
        Ok(Some(Piece { batch, advance }))
    }
}

impl Tally {
    /// Takes a new row or ends the piece before it, setting `pause` to the cursor if a window may end there.
    fn offer(&mut self, piece: &mut Gathered, mut tuple: Tuple, pause: &mut Option<i64>) -> Result<bool> {
        let (tick, hash) = (unix_micros(tuple.word()?), i64::from_be_bytes(tuple.word()?));
        let gap = self.last.filter(|&last| last < tick && CALENDAR.contains(&last)).map(|last| last + 1);
        // An overlapping scan is one window.
        let place = gap.filter(|_| !self.marks.repaired);
        let suits = place.is_some() && !piece.is_empty() && (self.overdue || piece.is_ample());
        if suits || !piece.push(tuple)? {
            (*pause, self.overdue) = (place, place.is_none());
            return Ok(false);
        }
        self.last = Some(tick);

        let ranges = &mut self.marks.ranges;
        let opened = match (self.first, ranges.last().zip(gap)) {
            (Some(first), _) if tick < first.start => return Ok(true),
            (Some(_), _) => self.first.take(),
            (None, Some((open, start))) if open.count.rows >= RANGE_ROWS => {
                Some(Range { start, count: Count::default(), ..*open })
            }
            (None, _) => None,
        };
        if let Some(range) = opened {
            ranges::push(ranges, range);
        }
        if let Some(open) = ranges.last_mut() {
            open.count.add(Count { rows: 1, hashes: hash });
        }
        Ok(true)
    }
}
