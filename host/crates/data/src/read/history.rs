//! A backfill's rows. The source is read once into a file, sorted by day, and windows of whole days are cut from that.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use tailrace_model::{Error, Result, Span, Tally};

use super::reader::{Output, WindowEnd};
use crate::encode::{Chunker, Container, Encoder};
use crate::shape::Batch;

/// The key of rows with no time, which go in the first window.
const UNDATED: Span = Span { start: i64::MIN, end: i64::MIN };
/// Each part in the file follows the offset and length of the part before it on its day.
const LINK_BYTES: usize = 16;

/// Which rows a backfill reads.
#[derive(Clone, Debug)]
pub struct Period {
    /// The times to cover; every row if `None`.
    pub span: Option<Span>,
    /// The zone in which days begin.
    pub timezone: TimeZone,
    /// A folder with room for the rows, encoded.
    pub scratch: PathBuf,
}

/// One block's rows of one day, encoded.
pub struct DayPart {
    day: Span,
    bytes: Vec<u8>,
    tally: Tally,
}

/// Encodes a batch day by day. Each day is charged its share of the block's bytes.
pub fn split(batch: &Batch, time: usize, zone: &TimeZone, bytes: u64, encoder: &mut Encoder) -> Result<Vec<DayPart>> {
    let mut days: BTreeMap<i64, (Span, Vec<usize>, Option<Span>)> = BTreeMap::new();
    for (row, time) in batch.numbers(time).enumerate() {
        let known = time.and_then(|time| Some(days.range(..=time).next_back()?.1.0).filter(|day| day.contains(time)));
        let day = known.map_or_else(|| time.map_or(Ok(UNDATED), |time| day_of(time, zone)), Ok)?;
        let (_, rows, span) = days.entry(day.start).or_insert((day, Vec::new(), None));
        rows.push(row);
        *span = Span::join(*span, time.map(Span::millisecond));
    }
    let part = |(day, rows, span): (Span, Vec<usize>, _)| {
        let bytes_read = (bytes * rows.len() as u64).div_ceil(batch.rows as u64);
        let tally = Tally { rows: rows.len() as u64, bytes_read, span, ..Tally::default() };
        Ok(DayPart { day, bytes: encoder.encode(&batch.take(&rows))?, tally })
    };
    days.into_values().map(part).collect()
}

fn day_of(micros: i64, zone: &TimeZone) -> Result<Span> {
    // The first and last days that a time can have are not whole in every zone.
    let day = || {
        let date = Timestamp::from_microsecond(micros).ok()?.to_zoned_datetime(zone.clone()).date();
        let [start, end] = [date, date.tomorrow().ok()?].map(|date| date.to_zoned_datetime(zone.clone()).ok());
        Some(Span { start: start?.timestamp().as_microsecond(), end: end?.timestamp().as_microsecond() })
    };
    Ok(day().filter(|day| day.contains(micros)).unwrap_or(Span::millisecond(micros)))
}

/// The rows of one day. They are chained backwards in the file, so that memory doesn't grow with their number.
struct Day {
    span: Span,
    last: (u64, u64),
    tally: Tally,
}

/// A backfill's rows, on disk.
pub struct Spool {
    period: Period,
    file: BufWriter<File>,
    length: u64,
    days: BTreeMap<i64, Day>,
    /// Where the next window starts, once that is known.
    from: Option<i64>,
}

impl Spool {
    pub fn new(period: Period) -> Result<Self> {
        let file = BufWriter::new(tempfile::tempfile_in(&period.scratch).map_err(unusable)?);
        Ok(Self { from: period.span.map(|span| span.start), period, file, length: 0, days: BTreeMap::new() })
    }

    pub fn push(&mut self, parts: Vec<DayPart>) -> Result<()> {
        for DayPart { day, bytes, tally } in parts {
            let day = self.days.entry(day.start).or_insert(Day { span: day, last: (0, 0), tally: Tally::default() });
            let link = [day.last.0, day.last.1].map(u64::to_le_bytes).concat();
            self.file.write_all(&link).and_then(|()| self.file.write_all(&bytes)).map_err(unusable)?;
            day.last = (self.length, (LINK_BYTES + bytes.len()) as u64);
            day.tally.add(&tally);
            self.length += day.last.1;
        }
        Ok(())
    }

    /// Hands over the next days, up to about `budget` source bytes and no fewer than one. `read` is what reading the
    /// source came to. The windows touch each other, and together cover the period.
    pub fn window(
        &mut self,
        container: Container,
        budget: u64,
        read: WindowEnd,
        sink: &mut dyn FnMut(Output) -> Result<()>,
    ) -> Result<WindowEnd> {
        let Tally { rejected, changes, filtered, passed_over, .. } = read.tally;
        let mut tally = Tally { rejected, changes, passed_over: passed_over + filtered, ..Tally::default() };
        let (mut taken, mut chains): (Option<Span>, _) = (None, Vec::new());
        while let Some(next) = self.days.first_entry()
            && (taken.is_none() || tally.bytes_read + next.get().tally.bytes_read <= budget)
        {
            let day = next.remove();
            tally.add(&day.tally);
            taken = Span::join(taken, Some(day.span).filter(|&span| span != UNDATED));
            chains.push(day.last);
        }
        let more = !self.days.is_empty();
        let asked = self.period.span.map(|span| span.end).filter(|&until| !more && until < Span::FOREVER);
        let (start, until) = (self.from.or(taken.map(|days| days.start)), asked.or(taken.map(|days| days.end)));
        let covered = start.zip(until).map(|(start, end)| Span { start, end });
        self.from = until;
        sink(Output::Covers { span: covered, read: read.tally })?;

        self.file.flush().map_err(unusable)?;
        let mut emit = |chunk| sink(Output::Chunk(chunk));
        let mut chunker = Chunker::new(container, &mut emit)?;
        for (mut offset, mut length) in chains {
            while length > 0 {
                let mut link = vec![0; length as usize];
                self.file.get_ref().read_exact_at(&mut link, offset).map_err(unusable)?;
                let part = link.split_off(LINK_BYTES);
                [offset, length] = [0, 8].map(|at| u64::from_le_bytes(std::array::from_fn(|byte| link[at + byte])));
                chunker.push(part, &mut emit)?;
            }
        }
        let (last, bytes_sent) = chunker.finish()?;
        Ok(WindowEnd {
            last,
            covered,
            tally: Tally { bytes_sent, ..tally },
            notices: read.notices,
            more,
            ..WindowEnd::default()
        })
    }
}

fn unusable(error: std::io::Error) -> Error {
    Error::system(format!("the backfill's rows can't be kept in the state folder: {error}"))
        .remedy("Make room on its disk, or backfill a shorter range.")
}
