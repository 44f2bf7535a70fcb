//! The file source: which files there are, what is new in each, and reading that.

mod content;
mod ledger;
mod lineage;
mod local;
mod mark;
mod names;
mod objects;
mod parquet;
mod pattern;
mod probe;
mod reading;
mod source;
mod store;
mod survey;
mod task;
mod text;
mod twins;

pub use mark::State;
pub use reading::{Ending, Portion, Reading, Step};
pub use source::{Source, delimiter, encoding};
pub use survey::{Found, find};
pub use task::Task;
