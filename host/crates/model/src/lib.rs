//! Tailrace's domain types and traits. Nothing here does I/O.

mod chunk;
mod cursor;
mod destination;
mod error;
mod progress;
mod remote;
mod run;
mod settings;
mod shape;
mod source;
mod standing;
mod table;
mod tally;
mod text;

pub use chunk::{Chunk, Encoding, RowStream};
pub use cursor::{Advance, Cursor};
pub use destination::{
    Capabilities, Change, Description, Destination, Nonce, Payload, Receipt, ResultSet, SecretField, SecretKind, Slot,
    TableState,
};
pub use error::{Error, ErrorKind, Result};
pub use progress::{Position, Purpose, Seal, SourceId, Target, Window};
pub use remote::{Access, Bucket, Database, Native, Object, Opener, Piece, Plan, Relation, Rows, Scan};
pub use run::{Level, LogLine, Run, RunId, RunKind, RunStatus};
pub use settings::{Grant, Limits, Network};
pub use shape::{EventFilter, Properties, Shape, TimeRange, TimeUnit};
pub use source::{DateOrder, FileFormat, Files, Query, Rewritten, Scope};
pub use standing::{Announcement, Backfill, BackfillStatus, Condition, Failure, Lifecycle, Standing, Totals};
pub use table::{Column, ColumnType, ORDER_COLUMN, Span, Table, VERSION_COLUMN, WriteMode};
pub use tally::{Changes, Reject, Tally};
pub use text::{count, nearest, printable};
