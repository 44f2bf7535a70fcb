//! Formats: where each record of a text ends, and the fields that a record holds.

mod arrow;
mod csv;
mod header;
mod json;
mod layout;
mod records;

pub use arrow::ArrowRows;
pub use header::find_header;
pub use json::{JsonLayout, Skipper};
pub use layout::{Frame, Layout, count_lines};
pub use records::{Decoder, Extent, Records, TextRows};
