//! Reading: one thread cuts the source into blocks, workers shape and encode them, and they are handed over in order.

mod block;
mod feed;
mod history;
mod pool;
mod reader;
mod window;
mod worker;

pub use feed::Feed;
pub use history::Period;
pub use reader::{Output, ReadOptions, Reader, WindowEnd};
