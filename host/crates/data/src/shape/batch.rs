//! Shaped rows as Arrow arrays, and the builder that can take back a half-written row.

use arrow_array::{Array, BinaryArray, Int64Array};
use arrow_buffer::{Buffer, NullBuffer, OffsetBuffer};
use tailrace_model::{Column, ColumnType, Error, Result};

/// Shaped rows, ready for any encoder.
#[derive(Clone, Debug)]
pub struct Batch {
    pub rows: usize,
    pub columns: Vec<Values>,
}

/// One column of a [`Batch`].
#[derive(Clone, Debug)]
pub enum Values {
    /// Integers, or times in microseconds.
    Numbers(Int64Array),
    /// Text or JSON. It is valid UTF-8, and is typed as bytes to spare Arrow a second check of that.
    Texts(BinaryArray),
}

impl Batch {
    /// The values of a column of integers or times.
    pub fn numbers(&self, column: usize) -> impl Iterator<Item = Option<i64>> {
        if let Values::Numbers(numbers) = &self.columns[column] { Some(numbers) } else { None }.into_iter().flatten()
    }

    /// The rows at these positions, which must rise.
    pub fn take(&self, rows: &[usize]) -> Self {
        let column = |values: &Values| match values {
            _ if rows.len() == self.rows => values.clone(),
            Values::Numbers(all) => {
                Values::Numbers(rows.iter().map(|&at| all.is_valid(at).then(|| all.value(at))).collect())
            }
            Values::Texts(all) => {
                Values::Texts(rows.iter().map(|&at| all.is_valid(at).then(|| all.value(at))).collect())
            }
        };
        Self { rows: rows.len(), columns: self.columns.iter().map(column).collect() }
    }
}

/// Builds one column.
#[derive(Default)]
pub struct ColumnBuilder {
    is_text: bool,
    present: Vec<bool>,
    /// The values; in a text column, where each ends in `text`.
    numbers: Vec<i64>,
    /// The text of all values. A new value is appended here, then closed with [`Self::end_text`].
    pub text: Vec<u8>,
    /// The last batch's text, whose memory is used again once that batch is dropped.
    lent: Option<Buffer>,
}

impl ColumnBuilder {
    pub fn new(column: &Column) -> Self {
        Self { is_text: matches!(column.kind, ColumnType::Text | ColumnType::Json), ..Self::default() }
    }

    /// Readies the builder for a new batch.
    pub fn begin(&mut self) {
        if let Some(Ok(text)) = self.lent.take().map(Buffer::into_vec) {
            self.text = text;
        }
        self.truncate(0);
    }

    #[inline]
    pub fn push_number(&mut self, number: Option<i64>) {
        self.present.push(number.is_some());
        self.numbers.push(number.unwrap_or(0));
    }

    /// Closes a value, and gives its length.
    #[inline]
    pub fn end_text(&mut self, present: bool) -> usize {
        let start = self.text_end();
        self.present.push(present);
        self.numbers.push(self.text.len() as i64);
        self.text.len() - start
    }

    fn text_end(&self) -> usize {
        self.numbers.last().map_or(0, |&end| end as usize)
    }

    /// Keeps only the first `rows` values.
    pub fn truncate(&mut self, rows: usize) {
        self.present.truncate(rows);
        self.numbers.truncate(rows);
        if self.is_text {
            self.text.truncate(self.text_end());
        }
    }

    pub fn finish(&mut self) -> Result<Values> {
        let nulls = self.present.contains(&false).then(|| NullBuffer::from(self.present.as_slice()));
        if !self.is_text {
            return Ok(Values::Numbers(Int64Array::new(self.numbers.clone().into(), nulls)));
        }
        let ends = std::iter::once(&0).chain(&self.numbers).map(|&end| i32::try_from(end));
        let ends: Vec<i32> =
            ends.collect::<Result<_, _>>().map_err(|_| Error::data("a batch of rows exceeds 2 GiB"))?;
        let text = Buffer::from_vec(std::mem::take(&mut self.text));
        self.lent = Some(text.clone());
        BinaryArray::try_new(OffsetBuffer::new(ends.into()), text, nulls).map(Values::Texts).map_err(Error::bug)
    }
}
