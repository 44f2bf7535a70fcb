//! The Arrow IPC stream format.

use std::sync::Arc;

use arrow_array::types::TimestampMicrosecondType;
use arrow_array::{ArrayRef, RecordBatch, StringArray};
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{ArrowError, DataType, Field, Schema, TimeUnit};
use tailrace_model::{Column, ColumnType};

use crate::shape::{Batch, Values};

/// A whole stream, of one batch or of none.
pub fn stream(columns: &[Column], batch: Option<&Batch>) -> Result<Vec<u8>, ArrowError> {
    let schema = Arc::new(Schema::new(columns.iter().map(field).collect::<Vec<_>>()));
    let mut writer = StreamWriter::try_new(Vec::new(), &schema)?;
    if let Some(batch) = batch {
        let arrays = columns.iter().zip(&batch.columns).map(|(column, values)| array(column, values));
        writer.write(&RecordBatch::try_new(schema, arrays.collect::<Result<_, _>>()?)?)?;
    }
    writer.into_inner()
}

fn field(column: &Column) -> Field {
    let kind = match column.kind {
        ColumnType::Int64 => DataType::Int64,
        ColumnType::Text | ColumnType::Json => DataType::Utf8,
        ColumnType::Datetime => DataType::Timestamp(TimeUnit::Microsecond, None),
    };
    Field::new(&column.name, kind, true)
}

fn array(column: &Column, values: &Values) -> Result<ArrayRef, ArrowError> {
    Ok(match values {
        Values::Numbers(times) if column.kind == ColumnType::Datetime => {
            Arc::new(times.reinterpret_cast::<TimestampMicrosecondType>())
        }
        Values::Numbers(integers) => Arc::new(integers.clone()),
        Values::Texts(texts) => Arc::new(StringArray::try_from_binary(texts.clone())?),
    })
}
