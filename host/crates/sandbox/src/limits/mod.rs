//! The limits on a connector, and what the operator is told when one is hit.

mod cpu;
mod memory;

use std::fmt;
use std::time::Duration;

use tailrace_model::{Error, count};

pub use cpu::Ticker;
pub use memory::{Budget, Charge, MemoryLimiter};

/// The chunks, requests and WASI handles that an instance may hold at once.
pub const MAX_HANDLES: usize = 4096;
/// The requests that an instance may have started and not yet awaited or dropped.
pub const MAX_REQUESTS: u64 = 16;

/// A limit that was hit, with its value.
#[derive(Clone, Copy, Debug)]
pub enum Exceeded {
    Memory(u64),
    Chunks(u64),
    CpuTime(Duration),
    WallTime(Duration),
    SetupTime(Duration),
    ResponseSize(u64),
    LogSize(u64),
    Handles,
    Requests,
}

impl Exceeded {
    /// The key under `[limits]` that sets it.
    fn key(self) -> Option<&'static str> {
        match self {
            Self::Memory(_) | Self::Chunks(_) => Some("memory"),
            Self::CpuTime(_) => Some("cpu_time"),
            Self::WallTime(_) => Some("wall_time"),
            Self::ResponseSize(_) => Some("response_size"),
            Self::LogSize(_) => Some("log_size"),
            Self::SetupTime(_) | Self::Handles | Self::Requests => None,
        }
    }
}

impl fmt::Display for Exceeded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Memory(limit) => write!(f, "the connector went over its memory limit of {}", size(limit)),
            Self::Chunks(limit) => write!(f, "the connector's chunks went over its memory limit of {}", size(limit)),
            Self::CpuTime(limit) => write!(f, "the connector went over its CPU time limit of {limit:?} in one call"),
            Self::WallTime(limit) => write!(f, "the connector went over its wall time limit of {limit:?} in one call"),
            Self::SetupTime(limit) => write!(f, "the connector took over {limit:?} to describe or configure itself"),
            Self::ResponseSize(limit) => write!(f, "a reply went over the response size limit of {}", size(limit)),
            Self::LogSize(limit) => write!(f, "the connector went over its log limit of {}", size(limit)),
            Self::Handles => write!(f, "the connector holds more than {MAX_HANDLES} handles at once"),
            Self::Requests => write!(f, "the connector has more than {MAX_REQUESTS} requests in flight"),
        }?;
        self.key().map_or(Ok(()), |key| write!(f, " (`{key}` under [limits])"))
    }
}

impl std::error::Error for Exceeded {}

impl From<Exceeded> for Error {
    fn from(exceeded: Exceeded) -> Self {
        match exceeded.key() {
            Some(key) => {
                Self::config(exceeded).remedy(format!("If the work needs more, raise `{key}` under [limits]."))
            }
            None => Self::bug(exceeded).remedy("Report this to the connector's author."),
        }
    }
}

fn size(bytes: u64) -> String {
    let units = [(1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB")];
    match units.into_iter().find(|&(unit, _)| bytes >= unit && bytes.is_multiple_of(unit)) {
        Some((unit, name)) => format!("{} {name}", bytes / unit),
        None => count(bytes, "byte"),
    }
}
