//! Encoded rows, held by the host.

use crate::__bindings::tailrace::connector::rows;
use crate::{Column, Result};

/// The rows of one read, as chunks in the connection's encoding. After an error, commit nothing.
pub struct Rows(pub(crate) rows::RowStream);

impl Rows {
    /// The columns of each row: the table's, and under merge and insert-missing the two that rank them.
    pub fn columns(&self) -> Vec<Column> {
        self.0.columns()
    }
}

impl Iterator for Rows {
    type Item = Result<Chunk>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.next().map(|chunk| chunk.map(|chunk| Chunk(Place::Host(chunk)))).transpose()
    }
}

/// A run of encoded bytes. Drop it as soon as it has been delivered, as it counts against a budget.
pub struct Chunk(pub(crate) Place);

pub(crate) enum Place {
    Host(rows::Chunk),
    Guest(Vec<u8>),
}

impl Chunk {
    /// A whole stream in one chunk of the connector's own making.
    pub fn only(bytes: impl Into<Vec<u8>>) -> Self {
        Self(Place::Guest(bytes.into()))
    }

    /// Its length in bytes.
    pub fn size(&self) -> u64 {
        match &self.0 {
            Place::Host(chunk) => chunk.size(),
            Place::Guest(bytes) => bytes.len() as u64,
        }
    }

    /// Whether no chunk follows.
    pub fn is_last(&self) -> bool {
        match &self.0 {
            Place::Host(chunk) => chunk.is_last(),
            Place::Guest(_) => true,
        }
    }

    /// Copies its bytes into the connector. Sending it needs no copy: see [`Request::slice`](crate::http::Request).
    pub fn read(&self) -> Vec<u8> {
        match &self.0 {
            Place::Host(chunk) => chunk.read(0, chunk.size()),
            Place::Guest(bytes) => bytes.clone(),
        }
    }
}
