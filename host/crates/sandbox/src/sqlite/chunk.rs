//! Binds the rows of an Arrow IPC chunk to one prepared statement, straight from the chunk's bytes.

use std::fmt::Display;

use arrow_array::cast::AsArray;
use arrow_array::{Array, Int64Array, StringArray, TimestampMicrosecondArray};
use arrow_ipc::reader::BufferStreamReader;
use bytes::Bytes;
use jiff::{SignedDuration, civil};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Statement};
use tailrace_model::Error;

use super::Failure;

pub fn execute(connection: &Connection, sql: &str, chunk: Bytes) -> Result<u64, Failure> {
    let mut statement = connection.prepare(sql)?;
    let mut rows = 0;
    for batch in BufferStreamReader::try_new(chunk.into()).map_err(not_arrow)? {
        let batch = batch.map_err(not_arrow)?;
        if batch.num_columns() != statement.parameter_count() {
            return Err(rusqlite::Error::InvalidParameterCount(batch.num_columns(), statement.parameter_count()).into());
        }
        let columns = batch.columns().iter().map(|array| Column::of(array)).collect::<Result<Vec<_>, _>>()?;
        for row in 0..batch.num_rows() {
            for (index, column) in columns.iter().enumerate() {
                column.bind(&mut statement, index + 1, row)?;
            }
            statement.raw_execute()?;
        }
        rows += batch.num_rows() as u64;
    }
    Ok(rows)
}

fn not_arrow(error: impl Display) -> Error {
    Error::bug(format!("only an `arrow-ipc` chunk can be bound to a statement: {error}"))
}

enum Column<'a> {
    Integer(&'a Int64Array),
    Text(&'a StringArray),
    Time(&'a TimestampMicrosecondArray),
}

impl<'a> Column<'a> {
    fn of(array: &'a dyn Array) -> Result<Self, Error> {
        let column = array.as_primitive_opt().map(Self::Integer);
        let column = column.or_else(|| array.as_string_opt().map(Self::Text));
        let column = column.or_else(|| array.as_primitive_opt().map(Self::Time));
        column.ok_or_else(|| Error::bug(format!("a column of type {} can't be bound", array.data_type())))
    }

    fn bind(&self, statement: &mut Statement<'_>, index: usize, row: usize) -> Result<(), Failure> {
        match self {
            Self::Integer(array) => {
                statement.raw_bind_parameter(index, array.is_valid(row).then(|| array.value(row)))?
            }
            Self::Text(array) => statement.raw_bind_parameter(index, array.is_valid(row).then(|| array.value(row)))?,
            Self::Time(array) => {
                let text = array.is_valid(row).then(|| time_text(array.value(row))).transpose()?;
                statement.raw_bind_parameter(index, text.as_ref().map(|text| ValueRef::Text(text)))?;
            }
        }
        Ok(())
    }
}

/// `YYYY-MM-DD HH:MM:SS.fff`, cut and not rounded. It is spelled by hand because this runs for every row.
fn time_text(micros: i64) -> Result<[u8; 23], Error> {
    const DAY: i64 = 86_400_000_000;
    // By way of a date, since the last hours of the year 9999 are beyond a `jiff::Timestamp`.
    let (day, millis) = (micros.div_euclid(DAY), micros.rem_euclid(DAY) / 1000);
    let epoch = civil::date(1970, 1, 1);
    let date = epoch.checked_add(SignedDuration::from_hours(day * 24)).ok().filter(|date| date.year() >= 0);
    let date = date.ok_or_else(|| Error::data(format!("the time {micros} µs is outside the years 0 to 9999")))?;
    let mut text = *b"0000-00-00 00:00:00.000";
    let fields = [
        (0..4, date.year().into()),
        (5..7, date.month().into()),
        (8..10, date.day().into()),
        (11..13, millis / 3_600_000),
        (14..16, millis / 60_000 % 60),
        (17..19, millis / 1000 % 60),
        (20..23, millis % 1000),
    ];
    for (place, mut number) in fields {
        for digit in text[place].iter_mut().rev() {
            *digit += (number % 10) as u8;
            number /= 10;
        }
    }
    Ok(text)
}
