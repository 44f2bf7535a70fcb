//! The fields of typed rows that arrive as Arrow batches.

use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Date32Type, Decimal128Type, Decimal256Type, Float16Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type,
    Int64Type, Time32MillisecondType, Time64MicrosecondType, Time64NanosecondType, TimestampMicrosecondType,
    TimestampMillisecondType, TimestampNanosecondType, TimestampSecondType, UInt8Type, UInt16Type, UInt32Type,
    UInt64Type,
};
use arrow_array::{Array, RecordBatch};
use arrow_schema::{DataType, TimeUnit};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::json::write_string;
use crate::shape::{Field, Value};
use crate::time::{Instant, WallClock};

const DAY_NANOS: i128 = 86_400_000_000_000;

/// Rows from a typed source.
#[derive(Clone, Debug)]
pub struct ArrowRows {
    pub batch: RecordBatch,
    /// Per column, whether the source declares its text to be JSON.
    pub json_columns: Arc<[bool]>,
    /// How many of the source's rows come before these.
    pub rows_before: u64,
}

impl ArrowRows {
    /// Rows whose schema says which columns hold JSON.
    pub fn new(batch: RecordBatch) -> Self {
        let fields = batch.schema_ref().fields().iter();
        let json_columns = fields.map(|field| field.extension_type_name() == Some("arrow.json")).collect();
        Self { batch, json_columns, rows_before: 0 }
    }

    /// The memory that the rows take.
    pub fn bytes(&self) -> usize {
        self.batch.columns().iter().map(|array| array.to_data().get_slice_memory_size().unwrap_or(0)).sum()
    }

    /// The fields of one row, or why one can't be read.
    pub(super) fn fields(&self, row: usize) -> Result<Vec<Field<'_>>, String> {
        let columns = self.batch.schema_ref().fields().iter().zip(self.batch.columns()).zip(&*self.json_columns);
        let mut fields = Vec::with_capacity(self.json_columns.len());
        for ((field, array), &is_json) in columns {
            let value = match value(array, row).map_err(|why| format!("`{}` {why}", field.name()))? {
                Value::String(text) if is_json => Value::JsonText(text),
                value => value,
            };
            fields.push(Field { name: field.name().into(), value });
        }
        Ok(fields)
    }

    /// One row as a JSON object, with `null` for what can't be read.
    pub(super) fn original(&self, row: usize) -> Vec<u8> {
        let columns = self.batch.schema_ref().fields().iter().zip(self.batch.columns());
        let members = columns.map(|(field, array)| Ok((field.name().into(), value(array, row).unwrap_or(Value::Null))));
        object(members).unwrap_or_default()
    }
}

fn value(array: &dyn Array, row: usize) -> Result<Value<'_>, String> {
    macro_rules! at {
        ($kind:ty) => {
            array.as_primitive::<$kind>().value(row)
        };
    }
    if array.is_null(row) {
        return Ok(Value::Absent);
    }
    let civil = |nanos: i128| Instant::from_nanos(nanos).map(Instant::civil).ok_or("is outside the years 1 to 9999");
    let clock = |nanos: i128| civil(nanos).map(|time| Value::String(time.time().to_string().into()));
    Ok(match array.data_type() {
        DataType::Null => Value::Absent,
        DataType::Boolean => Value::Bool(array.as_boolean().value(row)),
        DataType::Int8 => Value::Integer(at!(Int8Type).into()),
        DataType::Int16 => Value::Integer(at!(Int16Type).into()),
        DataType::Int32 => Value::Integer(at!(Int32Type).into()),
        DataType::Int64 => Value::Integer(at!(Int64Type)),
        DataType::UInt8 => Value::Integer(at!(UInt8Type).into()),
        DataType::UInt16 => Value::Integer(at!(UInt16Type).into()),
        DataType::UInt32 => Value::Integer(at!(UInt32Type).into()),
        DataType::UInt64 => Value::Number(at!(UInt64Type).to_string().into()),
        DataType::Float16 => float(at!(Float16Type).to_f32()),
        DataType::Float32 => float(at!(Float32Type)),
        DataType::Float64 => float(at!(Float64Type)),
        DataType::Decimal128(..) => Value::Number(array.as_primitive::<Decimal128Type>().value_as_string(row).into()),
        DataType::Decimal256(..) => Value::Number(array.as_primitive::<Decimal256Type>().value_as_string(row).into()),
        DataType::Utf8 => Value::String(array.as_string::<i32>().value(row).into()),
        DataType::Binary => binary(array.as_binary::<i32>().value(row)),
        DataType::FixedSizeBinary(_) => match array.as_fixed_size_binary().value(row).try_into() {
            Ok(bytes) => uuid(bytes),
            Err(_) => binary(array.as_fixed_size_binary().value(row)),
        },
        DataType::Date32 => Value::String(civil(i128::from(at!(Date32Type)) * DAY_NANOS)?.date().to_string().into()),
        DataType::Time32(TimeUnit::Millisecond) => clock(i128::from(at!(Time32MillisecondType)) * 1_000_000)?,
        DataType::Time64(TimeUnit::Microsecond) => clock(i128::from(at!(Time64MicrosecondType)) * 1000)?,
        DataType::Time64(TimeUnit::Nanosecond) => clock(at!(Time64NanosecondType).into())?,
        DataType::Timestamp(unit, zone) => {
            let nanos = match unit {
                TimeUnit::Second => i128::from(at!(TimestampSecondType)) * 1_000_000_000,
                TimeUnit::Millisecond => i128::from(at!(TimestampMillisecondType)) * 1_000_000,
                TimeUnit::Microsecond => i128::from(at!(TimestampMicrosecondType)) * 1000,
                TimeUnit::Nanosecond => at!(TimestampNanosecondType).into(),
            };
            Value::Time(WallClock { time: civil(nanos)?, offset: zone.as_ref().map(|_| 0) })
        }
        DataType::Struct(fields) => {
            let members = fields.iter().zip(array.as_struct().columns());
            json_text(object(members.map(|(field, array)| Ok((field.name().into(), value(array, row)?))))?)
        }
        DataType::Map(..) => {
            let entries = array.as_map().value(row);
            let entry = |at| {
                let key = value(entries.column(0), at)?.text().unwrap_or_default().into_owned();
                Ok((key.into(), value(entries.column(1), at)?))
            };
            json_text(object((0..entries.len()).map(entry))?)
        }
        DataType::List(_) => json_text(list(&array.as_list::<i32>().value(row))?),
        other => return Err(format!("has the type {other}, which can't be read")),
    })
}

/// The shortest digits that give the float back.
fn float<'a>(float: impl std::fmt::Debug) -> Value<'a> {
    Value::Number(match format!("{float:?}") {
        text if text.ends_with("inf") => text.replace("inf", "Infinity").into(),
        text => text.into(),
    })
}

/// Many writers don't mark their text as text.
fn binary(bytes: &[u8]) -> Value<'_> {
    Value::String(std::str::from_utf8(bytes).map_or_else(|_| BASE64_STANDARD.encode(bytes).into(), Cow::from))
}

fn uuid<'a>(bytes: [u8; 16]) -> Value<'a> {
    let hex = format!("{:032x}", u128::from_be_bytes(bytes));
    Value::String([&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-").into())
}

fn json_text<'a>(json: Vec<u8>) -> Value<'a> {
    Value::JsonText(String::from_utf8(json).unwrap_or_default().into())
}

fn object<'a>(members: impl Iterator<Item = Result<(Cow<'a, str>, Value<'a>), String>>) -> Result<Vec<u8>, String> {
    let mut out = vec![b'{'];
    for member in members {
        let (name, value) = member?;
        out.extend((out.len() > 1).then_some(b','));
        write_string(&name, &mut out);
        out.push(b':');
        write(&value, &mut out);
    }
    out.push(b'}');
    Ok(out)
}

fn list(items: &dyn Array) -> Result<Vec<u8>, String> {
    let mut out = vec![b'['];
    for at in 0..items.len() {
        out.extend((at > 0).then_some(b','));
        write(&value(items, at)?, &mut out);
    }
    out.push(b']');
    Ok(out)
}

/// Appends a value as it is. The shaper applies the rules for JSON afterwards.
fn write(value: &Value, out: &mut Vec<u8>) {
    match (value, value.text()) {
        (Value::String(_) | Value::Time(_), Some(text)) => write_string(&text, out),
        (_, text) => out.extend_from_slice(text.as_deref().unwrap_or("null").as_bytes()),
    }
}
