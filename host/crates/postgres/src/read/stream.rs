//! A query's rows, by binary COPY. The server sends no more than is asked for, as the driver reads on demand.

use std::pin::Pin;
use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_schema::Schema;
use bytes::{Buf, Bytes};
use futures_util::TryStreamExt;
use tailrace_model::{Error, Piece, Result, Scan};
use tokio_postgres::CopyOutStream;

use super::Column;
use super::column::Builder;
use crate::connect::{Session, failure};

const PIECE_ROWS: usize = 2000;
const PIECE_BYTES: usize = 1 << 20;
/// The signature, no flags and no extension.
const HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
const TRAILER: &[u8] = b"\xff\xff";

/// The values of one row that are yet to be read.
#[derive(Clone, Copy)]
pub struct Tuple<'a>(&'a [u8]);

impl<'a> Tuple<'a> {
    fn value(&mut self) -> Option<Option<&'a [u8]>> {
        let (length, rest) = self.0.split_first_chunk()?;
        let length = usize::try_from(i32::from_be_bytes(*length)).ok();
        let value;
        (value, self.0) = rest.split_at_checked(length.unwrap_or(0))?;
        Some(length.map(|_| value))
    }

    /// Takes a value of eight bytes.
    pub fn word(&mut self) -> Result<[u8; 8]> {
        self.value().flatten().and_then(|bytes| bytes.try_into().ok()).ok_or_else(garbled)
    }
}

fn garbled() -> Error {
    Error::data("the server's rows are not in PostgreSQL's binary COPY format")
        .remedy("Connect to PostgreSQL itself, version 12 or later.")
}

/// The rows of one piece.
pub struct Gathered {
    builders: Vec<Builder>,
    rows: usize,
    bytes: usize,
}

impl Gathered {
    /// Whether the piece is big enough to end wherever that suits.
    pub fn is_ample(&self) -> bool {
        self.rows >= PIECE_ROWS * 3 / 4 || self.bytes >= PIECE_BYTES * 3 / 4
    }

    pub fn is_empty(&self) -> bool {
        self.rows == 0
    }

    /// Adds a row, unless the piece has no room for it.
    pub fn push(&mut self, mut tuple: Tuple) -> Result<bool> {
        if self.rows == PIECE_ROWS || (self.rows > 0 && self.bytes + tuple.0.len() > PIECE_BYTES) {
            return Ok(false);
        }
        self.rows += 1;
        self.bytes += tuple.0.len();
        for builder in &mut self.builders {
            tuple.value().and_then(|value| builder.push(value)).ok_or_else(garbled)?;
        }
        if tuple.0.is_empty() { Ok(true) } else { Err(garbled()) }
    }
}

enum Copy {
    Due(String),
    /// With the row, if any, that the last piece left.
    Running(Pin<Box<CopyOutStream>>, Option<Bytes>),
    Done,
    /// Asked again, the driver would not tell a broken COPY from a whole one.
    Failed(Error),
}

pub struct Stream {
    copy: Copy,
    fields: Vec<Column>,
    session: Session,
}

impl Stream {
    pub fn new(session: Session, fields: Vec<Column>, query: Option<String>) -> Self {
        Self { copy: query.map_or(Copy::Done, Copy::Due), fields, session }
    }

    pub fn is_done(&self) -> bool {
        matches!(self.copy, Copy::Done)
    }

    /// Goes on to another query, in the same snapshot.
    pub fn follow_with(&mut self, query: String) {
        self.copy = Copy::Due(query);
    }

    /// Offers rows to `take` until it declines one, which is offered again next time, or none is left.
    pub fn gather(&mut self, mut take: impl FnMut(&mut Gathered, Tuple) -> Result<bool>) -> Result<RecordBatch> {
        let builders = self.fields.iter().map(|column| Builder::new(column.kind)).collect();
        let mut piece = Gathered { builders, rows: 0, bytes: 0 };
        let (copy, session) = (&mut self.copy, &self.session);
        let outcome = session.wait(async {
            while let Some(row) = copy.next(session).await? {
                if !take(&mut piece, Tuple(row.get(2..).ok_or_else(garbled)?))? {
                    copy.put_back(row);
                    break;
                }
            }
            Ok(())
        });
        outcome.inspect_err(|error: &Error| self.copy = Copy::Failed(error.clone()))?;
        let arrays: Vec<_> = piece.builders.into_iter().map(Builder::finish).collect();
        let fields = self.fields.iter().zip(&arrays).map(|(column, array)| column.field(array.data_type().clone()));
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        let options = RecordBatchOptions::new().with_row_count(Some(piece.rows));
        RecordBatch::try_new_with_options(schema, arrays, &options).map_err(Error::bug)
    }
}

impl Copy {
    /// The server sends each row as one message, and the header with the first.
    async fn next(&mut self, session: &Session) -> Result<Option<Bytes>> {
        loop {
            let message = match self {
                Self::Done => return Ok(None),
                Self::Failed(error) => return Err(error.clone()),
                Self::Due(query) => {
                    let statement = format!("COPY ({query}) TO STDOUT (FORMAT binary)");
                    let mut rows = Box::pin(session.client.copy_out(&statement).await.map_err(failure)?);
                    let first = rows.try_next().await.map_err(failure)?.filter(|first| first.starts_with(HEADER));
                    let mut first = first.ok_or_else(garbled)?;
                    first.advance(HEADER.len());
                    *self = Self::Running(rows, None);
                    Some(first)
                }
                Self::Running(_, held @ Some(_)) => held.take(),
                Self::Running(rows, None) => rows.try_next().await.map_err(failure)?,
            };
            match message {
                Some(row) if row.is_empty() || row == TRAILER => {}
                Some(row) => return Ok(Some(row)),
                None => *self = Self::Done,
            }
        }
    }

    fn put_back(&mut self, row: Bytes) {
        if let Self::Running(_, held) = self {
            *held = Some(row);
        }
    }
}

impl Scan for Stream {
    fn next(&mut self) -> Result<Option<Piece>> {
        let batch = self.gather(Gathered::push)?;
        Ok((batch.num_rows() > 0).then_some(Piece { batch, advance: None }))
    }
}
