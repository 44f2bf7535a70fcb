//! Reads a Parquet file as Arrow batches. Its position is the hash of the whole file and a number of rows.

use std::io::Write;
use std::sync::Arc;

use arrow_array::RecordBatch;
use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};
use parquet::basic::ConvertedType;

use super::content::{Content, Stop};
use super::mark::Position;
use super::reading::{Ending, Portion};
use super::source::Source;
use super::task::Task;
use crate::format::{ArrowRows, Records};
use crate::limits::BLOCK_BYTES;

/// The most rows in a batch. Dictionaries hide how large rows are, so their stored size alone won't do.
const BATCH_ROWS: u64 = 2048;

/// A Parquet file, open at its first row that is not yet consumed.
pub struct ParquetFile {
    batches: ParquetRecordBatchReader,
    /// The rest of a batch that was larger than was asked for.
    left_over: Option<RecordBatch>,
    json_columns: Arc<[bool]>,
    whole: Position,
    rows_read: u64,
    rows: u64,
}

impl ParquetFile {
    pub fn open(source: &Source, task: &Task, mut content: Content) -> Result<Self, Ending> {
        let in_place = source.store.seekable(&task.entry).filter(|_| !content.compressed);
        let is_copy = in_place.is_none();
        let mut file = in_place.unwrap_or_else(tempfile::tempfile).map_err(|error| Ending::unopened(&error))?;
        let (mut copied, mut tail) = (Ok(()), Vec::new());
        content.consume_to(u64::MAX, |bytes, length| {
            if is_copy && copied.is_ok() {
                copied = file.write_all(&bytes[..length]);
            }
            tail.extend_from_slice(&bytes[length.saturating_sub(4)..length]);
            tail.drain(..tail.len().saturating_sub(4));
        });
        copied.map_err(|error| Ending::unopened(&error))?;
        let whole = content.trail.position();
        match &content.stop {
            Some(stop) if *stop != Stop::Whole || whole.length == 0 => return Err(Ending::stopped(task, stop)),
            _ if task.start.length > 0 && task.start.hash != whole.hash => return Err(Ending::changed()),
            _ if task.start == whole => return Err(Ending::done()),
            _ if !b"PAR1".starts_with(&content.trail.head[..whole.length.min(4) as usize]) => {
                return Err(Ending::damaged("it is not Parquet; check the source's `format`"));
            }
            _ if tail != b"PAR1" || whole.length < 12 => return Err(Ending::cut(task, "it has no Parquet footer")),
            _ => {}
        }
        // Without Arrow's own hints, each Parquet type comes in one plain form.
        let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
        let builder = ParquetRecordBatchReaderBuilder::try_new_with_options(file, options).map_err(Ending::damaged)?;
        let groups = builder.metadata().row_groups();
        let rows = groups.iter().fold(0, |all: u64, group| all.saturating_add(group.num_rows().unsigned_abs()));
        let row_bytes = groups.iter().map(|group| group.total_byte_size() / group.num_rows().max(1)).max().unwrap_or(0);
        let batch_rows = (BLOCK_BYTES as u64 / row_bytes.unsigned_abs().max(1)).clamp(1, BATCH_ROWS);
        let fields = builder.parquet_schema().root_schema().get_fields();
        let json_columns =
            fields.iter().map(|it| it.get_basic_info().converted_type() == ConvertedType::JSON).collect();
        let batches = builder.with_batch_size(batch_rows as usize).with_offset(task.start.rows as usize).build();
        let batches = batches.map_err(Ending::damaged)?;
        Ok(Self { batches, left_over: None, json_columns, whole, rows_read: task.start.rows, rows })
    }

    /// The share of the rows that has been read, from 0 to 1.
    pub fn share_read(&self) -> f64 {
        (self.rows_read as f64 / self.rows.max(1) as f64).min(1.0)
    }

    pub fn next(&mut self, budget: usize) -> Result<Portion, Ending> {
        let batch = self.left_over.take().map(Ok).or_else(|| self.batches.next());
        let batch = batch.ok_or_else(Ending::done)?.map_err(Ending::damaged)?;
        let mut rows = ArrowRows { batch, json_columns: self.json_columns.clone(), rows_before: self.rows_read };
        let all = rows.batch.num_rows();
        let fitting = (all.saturating_mul(budget) / rows.bytes().max(1)).max(1);
        if fitting < all {
            self.left_over = Some(rows.batch.slice(fitting, all - fitting));
            rows.batch = rows.batch.slice(0, fitting);
        }
        self.rows_read += rows.batch.num_rows() as u64;
        let after = Position { rows: if self.rows_read < self.rows { self.rows_read } else { 0 }, ..self.whole };
        Ok(Portion { records: Records::Arrow(rows), after, before: None })
    }
}
