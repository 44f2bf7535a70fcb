//! The cursor: which rows are new, and which appeared behind it.
//!
//! A row is *passed* once its cursor value is below the cursor, or is NULL and has been counted. New rows are appended.
//! Passed rows are watched through the counts in [`marks`], and sent again, as an overlap, where those change.

mod activity;
mod clock;
mod history;
mod marks;
mod plan;
mod ranges;
mod snapshot;
mod sweep;

pub use activity::visibility;
pub use history::{begin, history};
pub use plan::plan;
pub use snapshot::Snapshot;
