//! Between the domain's types and the WIT's. What comes from a connector is checked on the way.

use std::time::Duration;

use tailrace_model as model;
use tailrace_model::{Error, ErrorKind, Limits, Result};

use crate::bindings::{delivery, setup, types};
use crate::limits::Exceeded;

/// The longest name or id that the host stores or shows for a connector.
const MAX_NAME: usize = 4096;
/// A connector may ask for a pause, but not for one that amounts to stopping.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(24 * 3600);

fn name(what: &str, text: String) -> Result<String> {
    if text.len() > MAX_NAME || text.contains(char::is_control) {
        return Err(Error::bug(format!("the connector gave {what} that is too long or has control characters")));
    }
    Ok(text)
}

pub fn description(described: setup::Description) -> Result<model::Description> {
    let secret = |field: setup::SecretField| {
        let kind = match field.kind {
            setup::SecretKind::Text => model::SecretKind::Text,
            setup::SecretKind::ServiceAccount => model::SecretKind::ServiceAccount,
        };
        Ok(model::SecretField { name: name("a field name", field.name)?, kind })
    };
    Ok(model::Description {
        name: name("a name", described.name)?,
        version: name("a version", described.version)?,
        config_schema: serde_json::from_str(&described.config_schema)
            .map_err(|error| Error::bug(format!("the connector's config schema is not JSON: {error}")))?,
        secrets: described.secrets.into_iter().map(secret).collect::<Result<_>>()?,
        check_steps: described.check_steps.into_iter().map(|step| name("a step name", step)).collect::<Result<_>>()?,
    })
}

pub fn capabilities(asked: &setup::Capabilities, limits: &Limits) -> Result<model::Capabilities> {
    let encoding = match asked.encoding {
        setup::Encoding::ArrowIpc => model::Encoding::ArrowIpc,
        setup::Encoding::AvroStream(0) => return Err(Error::bug("the connector asks for chunks of 0 bytes")),
        setup::Encoding::AvroStream(size) => match usize::try_from(size) {
            Ok(chunk_bytes) if size <= limits.memory => model::Encoding::AvroStream { chunk_bytes },
            _ => return Err(Exceeded::Chunks(limits.memory).into()),
        },
    };
    let modes = |modes: &[types::WriteMode]| modes.iter().map(|&mode| mode.into()).collect();
    Ok(model::Capabilities {
        direct_modes: modes(&asked.direct_modes),
        staged_modes: modes(&asked.staged_modes),
        encoding,
        max_partitions: asked.max_partitions,
        max_daily_commits: asked.max_daily_commits,
    })
}

impl From<types::Error> for Error {
    fn from(error: types::Error) -> Self {
        let kind = match error.kind {
            types::ErrorKind::Retry => ErrorKind::Retry,
            types::ErrorKind::Quota => ErrorKind::Quota,
            types::ErrorKind::Credentials => ErrorKind::Credentials,
            types::ErrorKind::Permission => ErrorKind::Permission,
            types::ErrorKind::Config => ErrorKind::Config,
            types::ErrorKind::Data => ErrorKind::Data,
            types::ErrorKind::Bug => ErrorKind::Bug,
        };
        let retry_after = error.retry_after_ms.map(|ms| Duration::from_millis(ms).min(MAX_RETRY_AFTER));
        Self { kind, message: error.message, remedy: error.remedy, retry_after }
    }
}

impl From<Error> for types::Error {
    fn from(error: Error) -> Self {
        let kind = match error.kind {
            ErrorKind::Retry => types::ErrorKind::Retry,
            ErrorKind::Quota => types::ErrorKind::Quota,
            ErrorKind::Credentials => types::ErrorKind::Credentials,
            ErrorKind::Permission => types::ErrorKind::Permission,
            // The WIT lacks the last two. Like a wrong setting, they wait for the operator.
            ErrorKind::Config | ErrorKind::Held | ErrorKind::System => types::ErrorKind::Config,
            ErrorKind::Data => types::ErrorKind::Data,
            ErrorKind::Bug => types::ErrorKind::Bug,
        };
        let retry_after_ms = error.retry_after.map(|wait| u64::try_from(wait.as_millis()).unwrap_or(u64::MAX));
        Self { kind, message: error.message, remedy: error.remedy, retry_after_ms }
    }
}

impl From<types::WriteMode> for model::WriteMode {
    fn from(mode: types::WriteMode) -> Self {
        match mode {
            types::WriteMode::Append => Self::Append,
            types::WriteMode::Merge => Self::Merge,
            types::WriteMode::InsertMissing => Self::InsertMissing,
            types::WriteMode::Replace => Self::Replace,
        }
    }
}

impl From<model::WriteMode> for types::WriteMode {
    fn from(mode: model::WriteMode) -> Self {
        match mode {
            model::WriteMode::Append => Self::Append,
            model::WriteMode::Merge => Self::Merge,
            model::WriteMode::InsertMissing => Self::InsertMissing,
            model::WriteMode::Replace => Self::Replace,
        }
    }
}

impl From<&model::Column> for types::Column {
    fn from(column: &model::Column) -> Self {
        let kind = match column.kind {
            model::ColumnType::Int64 => types::ColumnType::Int64,
            model::ColumnType::Text => types::ColumnType::Text,
            model::ColumnType::Datetime => types::ColumnType::Datetime,
            model::ColumnType::Json => types::ColumnType::Json,
        };
        Self { name: column.name.clone(), kind }
    }
}

impl From<&model::Table> for types::Table {
    fn from(table: &model::Table) -> Self {
        Self {
            name: table.name.clone(),
            columns: table.columns.iter().map(Into::into).collect(),
            key: table.key.clone(),
            version: table.version.clone(),
            stamp: table.stamp.clone(),
            partition_by: table.partition_by.clone(),
            cluster_by: table.cluster_by.clone(),
        }
    }
}

impl From<&model::Slot> for delivery::Slot {
    fn from(slot: &model::Slot) -> Self {
        Self { series: slot.series.clone(), sequence: slot.sequence }
    }
}

impl From<&model::Change> for delivery::Change {
    fn from(change: &model::Change) -> Self {
        Self {
            table: (&change.table).into(),
            mode: change.mode.into(),
            slot: (&change.slot).into(),
            nonce: change.nonce.0.clone(),
            span: change.span.map(|span| delivery::Span { start: span.start, end: span.end }),
            lossless: change.lossless,
            stamped_at: change.stamped_at,
        }
    }
}

impl TryFrom<delivery::TableState> for model::TableState {
    type Error = Error;

    fn try_from(state: delivery::TableState) -> Result<Self> {
        let address = name("a table address", state.address)?;
        Ok(Self { address, generation: name("a table generation", state.generation)?, empty: state.empty })
    }
}

impl TryFrom<delivery::Receipt> for model::Receipt {
    type Error = Error;

    fn try_from(receipt: delivery::Receipt) -> Result<Self> {
        let nonce = model::Nonce(name("a nonce", receipt.nonce)?);
        Ok(Self { nonce, rows: receipt.rows, bytes_billed: receipt.bytes_billed })
    }
}

impl TryFrom<types::ResultSet> for model::ResultSet {
    type Error = Error;

    fn try_from(result: types::ResultSet) -> Result<Self> {
        if result.rows.iter().any(|row| row.len() != result.columns.len()) {
            return Err(Error::bug("the connector returned a row that doesn't have one value per column"));
        }
        let rows = result.rows.into_iter().map(|row| row.into_iter().map(json).collect()).collect();
        Ok(Self { columns: result.columns, rows })
    }
}

fn json(value: types::Value) -> serde_json::Value {
    match value {
        types::Value::Null => serde_json::Value::Null,
        types::Value::Boolean(value) => value.into(),
        types::Value::Integer(value) => value.into(),
        types::Value::Real(value) if value.is_finite() => value.into(),
        // JSON has no such numbers, and null would hide them.
        types::Value::Real(value) => value.to_string().into(),
        types::Value::Text(value) => value.into(),
    }
}
