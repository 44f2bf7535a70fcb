//! Bounds an instance's own memory, and what it has the host hold for it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use bytes::Bytes;
use wasmtime::ResourceLimiter;

use super::Exceeded;

/// Room for a component that links an interpreter and its libraries.
const MAX_INSTANCES: usize = 256;
const MAX_MEMORIES: usize = 8;

/// Counts all of an instance's memories and tables together.
pub struct MemoryLimiter {
    limit: u64,
    used: u64,
}

impl MemoryLimiter {
    pub fn new(limit: u64) -> Self {
        Self { limit, used: 0 }
    }

    /// Traps and doesn't merely refuse, since a guest that is refused memory aborts without saying why.
    fn grow(&mut self, current: usize, desired: usize, maximum: Option<usize>, unit: usize) -> wasmtime::Result<bool> {
        if maximum.is_some_and(|maximum| desired > maximum) {
            return Ok(false);
        }
        self.used = self.used.saturating_add(desired.saturating_sub(current).saturating_mul(unit) as u64);
        if self.used > self.limit { Err(Exceeded::Memory(self.limit).into()) } else { Ok(true) }
    }
}

impl ResourceLimiter for MemoryLimiter {
    fn memory_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> wasmtime::Result<bool> {
        self.grow(current, desired, maximum, 1)
    }

    fn table_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> wasmtime::Result<bool> {
        self.grow(current, desired, maximum, size_of::<usize>())
    }

    fn instances(&self) -> usize {
        MAX_INSTANCES
    }

    fn tables(&self) -> usize {
        MAX_INSTANCES
    }

    fn memories(&self) -> usize {
        MAX_MEMORIES
    }
}

/// An amount that may be in use at once.
pub struct Budget {
    limit: u64,
    used: Arc<AtomicU64>,
    exceeded: Exceeded,
}

/// A share of a [`Budget`], given back when dropped.
pub struct Charge {
    amount: u64,
    used: Arc<AtomicU64>,
}

impl Budget {
    pub fn new(limit: u64, exceeded: Exceeded) -> Self {
        Self { limit, used: Arc::default(), exceeded }
    }

    pub fn charge(&self, amount: usize) -> Result<Charge, Exceeded> {
        let charge = Charge { amount: amount as u64, used: self.used.clone() };
        let used = self.used.fetch_add(charge.amount, SeqCst) + charge.amount;
        if used > self.limit { Err(self.exceeded) } else { Ok(charge) }
    }

    /// The same bytes, uncopied, and charged for as long as any slice of them lives, as in a request's body.
    pub fn hold(&self, bytes: Bytes) -> Result<Bytes, Exceeded> {
        Ok(Bytes::from_owner(Held { _charge: self.charge(bytes.len())?, bytes }))
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.used.fetch_sub(self.amount, SeqCst);
    }
}

struct Held {
    bytes: Bytes,
    _charge: Charge,
}

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}
