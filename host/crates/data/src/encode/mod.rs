//! Encoding: batches become parts on any thread, and the parts, in order, become a window's chunks.

mod avro;
mod ipc;

use std::hash::{BuildHasher, RandomState};

use bytes::Bytes;
use tailrace_model::{Column, Encoding, Error, Result};

use crate::shape::Batch;

/// What the encoders and the chunker of one window must agree on.
#[derive(Clone, Copy)]
pub struct Container<'a> {
    encoding: Encoding,
    columns: &'a [Column],
    /// Ends each Avro block. It is random so that no row can imitate it.
    sync: [u8; 16],
}

impl<'a> Container<'a> {
    /// Containers from the same `random` state can take each other's parts.
    pub fn new(encoding: Encoding, columns: &'a [Column], random: &RandomState) -> Self {
        let sync = (u128::from(random.hash_one(0)) << 64 | u128::from(random.hash_one(1))).to_le_bytes();
        Self { encoding, columns, sync }
    }
}

/// Encodes batches, reusing its buffers.
pub struct Encoder<'a> {
    container: Container<'a>,
    avro: avro::Blocks,
}

impl<'a> Encoder<'a> {
    pub fn new(container: Container<'a>) -> Self {
        Self { container, avro: avro::Blocks::default() }
    }

    /// One part, which is empty if the batch is.
    pub fn encode(&mut self, batch: &Batch) -> Result<Vec<u8>> {
        match self.container.encoding {
            _ if batch.rows == 0 => Ok(Vec::new()),
            Encoding::AvroStream { .. } => self.avro.encode(batch, &self.container.sync).map_err(Error::system),
            Encoding::ArrowIpc => ipc::stream(self.container.columns, Some(batch)).map_err(Error::bug),
        }
    }
}

/// Cuts parts into chunks. It always holds one back, so that the last chunk is never empty.
pub struct Chunker<'a> {
    container: Container<'a>,
    held: Vec<u8>,
    bytes: u64,
}

impl<'a> Chunker<'a> {
    pub fn new(container: Container<'a>, emit: &mut dyn FnMut(Bytes) -> Result<()>) -> Result<Self> {
        let mut chunker = Self { container, held: Vec::new(), bytes: 0 };
        if let Encoding::AvroStream { .. } = container.encoding {
            chunker.push(avro::header(container.columns, &container.sync), emit)?;
        }
        Ok(chunker)
    }

    /// The bytes taken so far.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Takes the next part, and emits the chunks that it shows not to be the last.
    pub fn push(&mut self, part: Vec<u8>, emit: &mut dyn FnMut(Bytes) -> Result<()>) -> Result<()> {
        self.bytes += part.len() as u64;
        let Encoding::AvroStream { chunk_bytes } = self.container.encoding else {
            if part.is_empty() {
                return Ok(());
            }
            let earlier = std::mem::replace(&mut self.held, part);
            return if earlier.is_empty() { Ok(()) } else { emit(earlier.into()) };
        };
        let mut rest = part.as_slice();
        while !rest.is_empty() {
            if self.held.len() == chunk_bytes {
                emit(std::mem::take(&mut self.held).into())?;
                self.held.reserve_exact(chunk_bytes);
            }
            let fitting;
            (fitting, rest) = rest.split_at(rest.len().min(chunk_bytes - self.held.len()));
            self.held.extend_from_slice(fitting);
        }
        Ok(())
    }

    /// The last chunk, and the bytes in all chunks.
    pub fn finish(self) -> Result<(Bytes, u64)> {
        if !self.held.is_empty() {
            return Ok((self.held.into(), self.bytes));
        }
        let empty = ipc::stream(self.container.columns, None).map_err(Error::bug)?;
        let bytes = empty.len() as u64;
        Ok((empty.into(), bytes))
    }
}
