//! Tailrace's config, delivery engine and scheduler.

mod alerts;
mod check;
pub mod config;
mod connect;
mod delivery;
mod engine;
mod history;
mod lifecycle;
mod log;
mod run;
mod schedule;
mod secrets;
mod service;
mod validate;

pub use check::{Step, StepOutcome};
pub use engine::{Engine, Host};
pub use history::Status;
pub use lifecycle::BackfillRequest;
pub use run::{Choice, Outcome, Progress, RunOptions, Skip};
pub use schedule::Schedule;
pub use service::{Service, Signal, View};
pub use tailrace_data::{FieldMapping, Preview};
pub use tailrace_state::{Day, Keys, Rotation, SecretEntry, StoredReject};
