//! The `tailrace` binary, end to end, through real components into real engines. `tests/run` starts what they need.

mod bigquery;
mod check;
mod commands;
mod config;
mod exactly_once;
mod faults;
mod harness;
mod rejects;
mod secrets;
mod targets;
