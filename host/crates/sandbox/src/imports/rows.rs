//! The `rows` import: handles to encoded rows, whose bytes stay in the host.

use bytes::Bytes;
use tailrace_model::{Chunk, Error, Result, RowStream};
use wasmtime::component::Resource;

use super::{Host, Reply};
use crate::bindings::{rows, types};

/// A chunk, charged to the instance's budget.
pub struct HeldChunk {
    pub(super) bytes: Bytes,
    last: bool,
}

impl HeldChunk {
    /// Up to `length` bytes from `offset`, uncopied.
    pub(super) fn slice(&self, offset: u64, length: u64) -> Bytes {
        let within = |at| usize::try_from(at).unwrap_or(usize::MAX).min(self.bytes.len());
        self.bytes.slice(within(offset)..within(offset.saturating_add(length)))
    }
}

/// A connector's handle to the rows of one call.
pub struct LentRows {
    columns: Vec<types::Column>,
    number: u64,
}

/// The rows of the call under way. The host keeps them, so that they are dropped with the call and not the handle.
#[derive(Default)]
pub struct Loan {
    stream: Option<Box<dyn RowStream>>,
    number: u64,
    failure: Option<Error>,
}

impl Loan {
    pub fn end(&mut self) {
        self.stream = None;
    }

    pub fn take_failure(&mut self) -> Option<Error> {
        self.failure.take()
    }

    async fn next(&mut self, number: u64) -> Result<Option<Chunk>> {
        let Some(stream) = self.stream.as_mut().filter(|_| number == self.number) else {
            return Err(Error::bug("the connector read rows after the call that they were given to"));
        };
        // A failed stream must never look as if it had simply ended.
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        stream.next().await.inspect_err(|error| self.failure = Some(error.clone()))
    }
}

impl Host {
    /// Gives the connector `stream` until the end of the call.
    pub fn lend(&mut self, stream: Box<dyn RowStream>) -> wasmtime::Result<Resource<LentRows>> {
        let (columns, number) = (stream.columns().iter().map(Into::into).collect(), self.loan.number + 1);
        self.loan = Loan { stream: Some(stream), number, failure: None };
        Ok(self.handles.push(LentRows { columns, number })?)
    }
}

impl rows::Host for Host {}

impl rows::HostRowStream for Host {
    async fn columns(&mut self, this: Resource<LentRows>) -> wasmtime::Result<Vec<types::Column>> {
        Ok(self.handles.get(&this)?.columns.clone())
    }

    async fn next(&mut self, this: Resource<LentRows>) -> Reply<Option<Resource<HeldChunk>>> {
        let number = self.handles.get(&this)?.number;
        match self.loan.next(number).await {
            Ok(Some(Chunk { bytes, last })) => {
                let bytes = self.held_bytes.hold(bytes)?;
                Ok(Ok(Some(self.handles.push(HeldChunk { bytes, last })?)))
            }
            other => self.reply(other.map(|_| None)),
        }
    }

    async fn drop(&mut self, this: Resource<LentRows>) -> wasmtime::Result<()> {
        self.handles.delete(this)?;
        Ok(())
    }
}

impl rows::HostChunk for Host {
    async fn size(&mut self, this: Resource<HeldChunk>) -> wasmtime::Result<u64> {
        Ok(self.handles.get(&this)?.bytes.len() as u64)
    }

    async fn is_last(&mut self, this: Resource<HeldChunk>) -> wasmtime::Result<bool> {
        Ok(self.handles.get(&this)?.last)
    }

    async fn read(&mut self, this: Resource<HeldChunk>, offset: u64, length: u64) -> wasmtime::Result<Vec<u8>> {
        Ok(self.handles.get(&this)?.slice(offset, length).to_vec())
    }

    async fn drop(&mut self, this: Resource<HeldChunk>) -> wasmtime::Result<()> {
        self.handles.delete(this)?;
        Ok(())
    }
}
