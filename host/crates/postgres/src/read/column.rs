//! How each PostgreSQL type crosses the wire, and what it becomes in Arrow.

use std::collections::HashMap;

use arrow_array::ArrayRef;
use arrow_array::builder::{
    ArrayBuilder, BooleanBuilder, Date32Builder, Float32Builder, Float64Builder, Int16Builder, Int32Builder,
    Int64Builder, StringBuilder, TimestampMicrosecondBuilder,
};
use arrow_schema::{DataType, Field, TimeUnit};
use tokio_postgres::types::{self, Type};

use super::sql::quote;

/// From 1970 to 2000, where PostgreSQL starts counting.
const EPOCH_DAYS: i32 = 10_957;

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Kind {
    Bool,
    Int16,
    Int32,
    Int64,
    Float32,
    Float64,
    Date,
    Timestamp,
    Timestamptz,
    /// Text whose binary form is the text. A cast would take the padding off `char(n)`.
    Text,
    /// A type whose text is JSON. That includes `numeric`, since Arrow's decimals hold neither NaN nor every size.
    Json,
    /// An array or a composite.
    Nested,
    Other,
}

#[derive(Clone, Debug)]
pub struct Column {
    pub name: String,
    pub kind: Kind,
    pub type_name: String,
}

impl Column {
    /// The server describes a domain by its base type.
    pub fn new(column: &tokio_postgres::Column) -> Self {
        let kind = match *column.type_() {
            Type::BOOL => Kind::Bool,
            Type::INT2 => Kind::Int16,
            Type::INT4 => Kind::Int32,
            Type::INT8 => Kind::Int64,
            Type::FLOAT4 => Kind::Float32,
            Type::FLOAT8 => Kind::Float64,
            Type::DATE => Kind::Date,
            Type::TIMESTAMP => Kind::Timestamp,
            Type::TIMESTAMPTZ => Kind::Timestamptz,
            Type::TEXT | Type::VARCHAR | Type::BPCHAR => Kind::Text,
            Type::JSON | Type::JSONB | Type::NUMERIC => Kind::Json,
            Type::RECORD | Type::RECORD_ARRAY => Kind::Nested,
            ref other if matches!(other.kind(), types::Kind::Array(_) | types::Kind::Composite(_)) => Kind::Nested,
            _ => Kind::Other,
        };
        Self { name: column.name().into(), kind, type_name: column.type_().name().into() }
    }

    /// The column in SQL.
    pub fn sql(&self) -> String {
        format!("source.{}", quote(&self.name))
    }

    /// The expression whose binary form a [`Builder`] reads.
    pub(super) fn wire(&self) -> String {
        match self.kind {
            Kind::Json | Kind::Other => format!("{}::text", self.sql()),
            // Unlike `to_jsonb`, this takes whatever a `json` value inside may hold.
            Kind::Nested => format!("pg_catalog.to_json({})::text", self.sql()),
            _ => self.sql(),
        }
    }

    pub(super) fn field(&self, data_type: DataType) -> Field {
        let is_json = matches!(self.kind, Kind::Json | Kind::Nested);
        let extension = is_json.then(|| ("ARROW:extension:name".to_owned(), "arrow.json".to_owned()));
        Field::new(&self.name, data_type, true).with_metadata(extension.into_iter().collect::<HashMap<_, _>>())
    }
}

/// A timestamp's binary form, as microseconds since 1970. The infinities stay far outside any calendar.
pub fn unix_micros(wire: [u8; 8]) -> i64 {
    i64::from_be_bytes(wire).saturating_add(i64::from(EPOCH_DAYS) * 86_400_000_000)
}

/// One column's values, on their way into an array.
pub enum Builder {
    Bool(BooleanBuilder),
    Int16(Int16Builder),
    Int32(Int32Builder),
    Int64(Int64Builder),
    Float32(Float32Builder),
    Float64(Float64Builder),
    Date(Date32Builder),
    Time(TimestampMicrosecondBuilder),
    Text(StringBuilder),
}

impl Builder {
    pub fn new(kind: Kind) -> Self {
        let time = |zone: Option<&str>| {
            let data_type = DataType::Timestamp(TimeUnit::Microsecond, zone.map(Into::into));
            Self::Time(TimestampMicrosecondBuilder::new().with_data_type(data_type))
        };
        match kind {
            Kind::Bool => Self::Bool(BooleanBuilder::new()),
            Kind::Int16 => Self::Int16(Int16Builder::new()),
            Kind::Int32 => Self::Int32(Int32Builder::new()),
            Kind::Int64 => Self::Int64(Int64Builder::new()),
            Kind::Float32 => Self::Float32(Float32Builder::new()),
            Kind::Float64 => Self::Float64(Float64Builder::new()),
            Kind::Date => Self::Date(Date32Builder::new()),
            Kind::Timestamp => time(None),
            Kind::Timestamptz => time(Some("+00:00")),
            Kind::Text | Kind::Json | Kind::Nested | Kind::Other => Self::Text(StringBuilder::new()),
        }
    }

    /// Adds a value in its binary form; `None` if it is malformed.
    pub fn push(&mut self, value: Option<&[u8]>) -> Option<()> {
        macro_rules! push {
            ($builder:ident, $decode:expr) => {
                match value {
                    Some(bytes) => $builder.append_value($decode(bytes.try_into().ok()?)),
                    None => $builder.append_null(),
                }
            };
        }
        match self {
            Self::Bool(builder) => push!(builder, |wire: [u8; 1]| wire != [0]),
            Self::Int16(builder) => push!(builder, i16::from_be_bytes),
            Self::Int32(builder) => push!(builder, i32::from_be_bytes),
            Self::Int64(builder) => push!(builder, i64::from_be_bytes),
            Self::Float32(builder) => push!(builder, f32::from_be_bytes),
            Self::Float64(builder) => push!(builder, f64::from_be_bytes),
            Self::Date(builder) => push!(builder, |wire| i32::from_be_bytes(wire).saturating_add(EPOCH_DAYS)),
            Self::Time(builder) => push!(builder, unix_micros),
            Self::Text(builder) => builder.append_option(value.map(std::str::from_utf8).transpose().ok()?),
        }
        Some(())
    }

    pub fn finish(mut self) -> ArrayRef {
        let builder: &mut dyn ArrayBuilder = match &mut self {
            Self::Bool(builder) => builder,
            Self::Int16(builder) => builder,
            Self::Int32(builder) => builder,
            Self::Int64(builder) => builder,
            Self::Float32(builder) => builder,
            Self::Float64(builder) => builder,
            Self::Date(builder) => builder,
            Self::Time(builder) => builder,
            Self::Text(builder) => builder,
        };
        builder.finish()
    }
}
