//! The sizes past which input is refused, and the sizes in which work is done.

/// The most bytes in one row, as read and as shaped. It keeps every Avro block under the 16 MB that warehouses take.
pub const ROW_BYTES: usize = 8 << 20;
/// Why a row past [`ROW_BYTES`] is set aside.
pub const ROW_TOO_LARGE: &str = "the row is larger than the limit of 8 MiB";
/// The deepest nesting of JSON objects and arrays.
pub const NESTING: u32 = 256;
/// The most columns in a CSV file.
pub const COLUMNS: usize = 10_000;
/// The source bytes that one worker takes at a time.
pub const BLOCK_BYTES: usize = 1 << 20;
/// The most records that one worker takes at a time, since tiny records grow when shaped or set aside.
pub const BLOCK_RECORDS: usize = 16_384;
