//! Reading: one thread cuts the source into blocks, workers shape and encode them, and they are handed over in order.

mod block;
mod feed;
mod pool;
mod reader;
mod worker;

pub use reader::{Output, ReadOptions, Reader, WindowEnd};
