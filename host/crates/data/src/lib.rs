//! Tailrace's native sources, shaping and encoding.
//!
//! [`Input::survey`] compares a source with a cursor, and a [`Reader`] turns what is new into encoded chunks, one window at a
//! time. Every call blocks.
//!
//! On its way a record passes through these modules:
//!
//! | Module | Job |
//! |---|---|
//! | `input` | Is any kind of source; a database's columns are chosen by `relation` |
//! | `files` | Lists files, knows them by content, and cuts what is new into runs of records |
//! | `format` | Finds where records end, and decodes JSON, CSV and Arrow to fields |
//! | `shape` | Fits fields to the table's columns, with the help of `json` and `time` |
//! | `encode` | Writes shaped batches as Avro or Arrow IPC, and cuts the chunks |
//! | `read` | Runs the above on all cores, in order and in bounded memory |

mod encode;
mod files;
mod format;
mod input;
mod json;
mod limits;
mod preview;
mod read;
mod relation;
mod shape;
mod time;

pub use files::{delimiter, encoding};
pub use input::{Input, Survey};
pub use preview::{FieldMapping, Preview, preview};
pub use read::{Output, Period, ReadOptions, Reader, WindowEnd};
pub use time::parse_time;
