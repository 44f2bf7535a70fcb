//! A transaction, and the three types of value that the store's SQL uses.

use jiff::Timestamp;
use rusqlite::types::Value;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tailrace_model::{Error, Result};

pub struct Tx<'a> {
    pub(crate) connection: &'a rusqlite::Connection,
    /// The tenant by which every row is keyed.
    pub project: &'a str,
}

/// Something that can be bound to `?1`, `?2` and so on.
pub trait Parameter {
    fn value(&self) -> Value;
}

/// One row of a result, read from left to right.
pub struct Row(std::vec::IntoIter<Value>);

/// Something that can be read from a column.
pub trait Field: Sized {
    fn read(value: Value) -> Option<Self>;
}

/// A value that is stored as JSON text.
pub struct Json<T>(pub T);

/// An enum's variant that is stored as its bare name.
pub struct Word<T>(pub T);

impl Tx<'_> {
    /// Returns the number of rows changed.
    pub fn execute(&self, sql: &str, parameters: &[&dyn Parameter]) -> Result<usize> {
        let mut statement = self.connection.prepare_cached(sql).map_err(failure)?;
        statement.execute(rusqlite::params_from_iter(parameters.iter().map(|p| p.value()))).map_err(failure)
    }

    pub fn all<T>(&self, sql: &str, parameters: &[&dyn Parameter], read: impl Fn(Row) -> Result<T>) -> Result<Vec<T>> {
        let mut statement = self.connection.prepare_cached(sql).map_err(failure)?;
        let columns = statement.column_count();
        let values = |row: &rusqlite::Row| (0..columns).map(|index| row.get(index)).collect::<Result<Vec<Value>, _>>();
        let parameters = rusqlite::params_from_iter(parameters.iter().map(|p| p.value()));
        let rows = statement.query_map(parameters, values).map_err(failure)?;
        rows.map(|row| read(Row(row.map_err(failure)?.into_iter()))).collect()
    }

    /// The first column of the first row, if there is a row.
    pub fn first<T: Field>(&self, sql: &str, parameters: &[&dyn Parameter]) -> Result<Option<T>> {
        Ok(self.all(sql, parameters, |mut row| row.get())?.into_iter().next())
    }

    /// The one value of a statement that always has one.
    pub fn one<T: Field>(&self, sql: &str, parameters: &[&dyn Parameter]) -> Result<T> {
        self.first(sql, parameters)?.ok_or_else(damaged)
    }
}

impl Row {
    pub fn get<T: Field>(&mut self) -> Result<T> {
        self.0.next().and_then(T::read).ok_or_else(damaged)
    }

    pub fn json<T: DeserializeOwned>(&mut self) -> Result<T> {
        self.get().map(|Json(value)| value)
    }

    pub fn word<T: DeserializeOwned>(&mut self) -> Result<T> {
        self.get().map(|Word(value)| value)
    }
}

const RESTORE: &str = "Restore the state folder from a backup, or move it away: the next run then compares the source \
                       with the table and sends only what is missing. Secrets in the store must be set again.";

fn damaged() -> Error {
    Error::system("the state holds a value that can't be read").remedy(RESTORE)
}

pub(crate) fn failure(error: rusqlite::Error) -> Error {
    use rusqlite::ErrorCode::{DatabaseBusy, DatabaseCorrupt, NotADatabase};
    let remedy = match error.sqlite_error_code() {
        Some(DatabaseCorrupt | NotADatabase) => RESTORE,
        Some(DatabaseBusy) => "Another program holds the state's database. Close it and try again.",
        _ => "Check that the state folder can be written and that its disk has room. Nothing is lost.",
    };
    Error::system(format!("the state can't be used: {error}")).remedy(remedy)
}

macro_rules! parameters {
    ($($kind:ty => |$this:ident| $value:expr;)*) => {$(
        impl Parameter for $kind {
            fn value(&self) -> Value {
                let $this = self;
                $value
            }
        }
    )*};
}

parameters! {
    i64 => |number| Value::Integer(*number);
    u64 => |number| Value::Integer(number.cast_signed());
    Timestamp => |time| Value::Integer(time.as_microsecond());
    &str => |text| Value::Text((*text).into());
    String => |text| Value::Text(text.clone());
    Vec<u8> => |bytes| Value::Blob(bytes.clone());
}

impl<T: Parameter> Parameter for Option<T> {
    fn value(&self) -> Value {
        self.as_ref().map_or(Value::Null, T::value)
    }
}

impl<T: Serialize> Parameter for Json<T> {
    fn value(&self) -> Value {
        Value::Text(serde_json::json!(self.0).to_string())
    }
}

impl<T: Serialize> Parameter for Word<T> {
    fn value(&self) -> Value {
        serde_json::json!(self.0).as_str().value()
    }
}

macro_rules! fields {
    ($($kind:ty => |$variant:ident($inner:ident)| $value:expr;)*) => {$(
        impl Field for $kind {
            fn read(value: Value) -> Option<Self> {
                let Value::$variant($inner) = value else { return None };
                $value
            }
        }
    )*};
}

fields! {
    i64 => |Integer(number)| Some(number);
    u64 => |Integer(number)| Some(number.cast_unsigned());
    Timestamp => |Integer(micros)| Timestamp::from_microsecond(micros).ok();
    String => |Text(text)| Some(text);
    Vec<u8> => |Blob(bytes)| Some(bytes);
}

impl<T: Field> Field for Option<T> {
    fn read(value: Value) -> Option<Self> {
        if value == Value::Null { Some(None) } else { T::read(value).map(Some) }
    }
}

impl<T: DeserializeOwned> Field for Json<T> {
    fn read(value: Value) -> Option<Self> {
        serde_json::from_str(&String::read(value)?).ok().map(Json)
    }
}

impl<T: DeserializeOwned> Field for Word<T> {
    fn read(value: Value) -> Option<Self> {
        serde_json::from_value(String::read(value)?.into()).ok().map(Word)
    }
}
