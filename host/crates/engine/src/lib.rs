//! Tailrace's config and delivery engine.

mod check;
pub mod config;
mod connect;
mod delivery;
mod engine;
mod history;
mod log;
mod run;
mod secrets;

pub use check::{Step, StepOutcome};
pub use engine::{Engine, Host};
pub use history::Status;
pub use run::{Choice, Outcome, Progress, RunOptions};
pub use tailrace_data::{FieldMapping, Preview};
pub use tailrace_state::{Keys, Rotation, SecretEntry, StoredReject};
