//! The delivery protocol: plan, read and seal, commit, settle. `docs/delivery.md` gives the reasoning.

mod crash;
mod feed;
mod fit;
mod slots;
mod sync;
mod target;
mod window;

use tailrace_model::{Capabilities, Destination, Error, Position, Result, RunId, Seal, Window, WriteMode};
use tailrace_state::Lease;

use crate::config::Pipeline;
use crate::log::RunLog;
use crate::{Engine, RunOptions};

/// What one run works with.
pub(crate) struct Job<'a> {
    pub engine: &'a Engine,
    pub pipeline: &'a Pipeline,
    pub lease: &'a Lease,
    pub run: RunId,
    pub log: &'a RunLog,
    pub options: &'a RunOptions,
}

/// A job with its destination open and its table found.
struct Session<'a> {
    job: &'a Job<'a>,
    destination: Box<dyn Destination>,
    capabilities: Capabilities,
    /// The digest of the revision that windows are read by.
    revision: String,
    /// The position, as stored.
    position: Position,
    /// The sealed windows whose slot is undecided, as stored.
    pending: Vec<(Window, Seal)>,
}

/// Whether a connection stages rows for this mode, or an error if it lacks the mode.
pub(crate) fn is_staged(capabilities: &Capabilities, mode: WriteMode) -> Result<bool> {
    match (capabilities.direct_modes.contains(&mode), capabilities.staged_modes.contains(&mode)) {
        (false, false) => Err(Error::config(format!("the connector has no {} mode", serde_json::json!(mode)))
            .remedy("Send this pipeline to another connection.")),
        (direct, _) => Ok(!direct),
    }
}
