//! JSON without a tree: one pass validates a text and lists the edits that make it safe for a warehouse.

mod fragment;
mod keys;
mod number;
mod scan;
mod string;

pub use fragment::Fragment;
pub use number::{is_plain_number, write_number};
pub use scan::{DatetimeKeys, Fault, Kind, Member, Scanner, is_space};
pub use string::{unescape, write_instant, write_string};
