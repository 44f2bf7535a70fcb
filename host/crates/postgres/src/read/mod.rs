//! Getting rows out: naming them in SQL, and turning binary COPY into Arrow.

mod column;
mod source;
mod sql;
mod stream;

pub use column::{Column, Kind, unix_micros};
pub use source::Source;
pub use stream::{Gathered, Stream, Tuple};
