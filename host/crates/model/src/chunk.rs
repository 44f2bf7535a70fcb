//! Encoded rows on their way to a destination.

use async_trait::async_trait;
use bytes::Bytes;

use crate::{Column, Result};

/// How rows are encoded for a connector.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Encoding {
    /// One Avro container file with zstd blocks.
    AvroStream {
        /// The exact size of every chunk but the last.
        chunk_bytes: usize,
    },
    /// Chunks that are each a whole Arrow IPC stream of whole rows.
    ArrowIpc,
}

/// A run of encoded bytes.
#[derive(Clone, Debug)]
pub struct Chunk {
    /// The bytes.
    pub bytes: Bytes,
    /// Whether no chunk follows.
    pub last: bool,
}

/// The rows of one read.
#[async_trait]
pub trait RowStream: Send {
    /// The columns of each row.
    fn columns(&self) -> &[Column];

    /// The next chunk, or `None` after the one marked last.
    async fn next(&mut self) -> Result<Option<Chunk>>;
}
