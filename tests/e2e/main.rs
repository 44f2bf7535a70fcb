//! The `tailrace` binary, end to end, through real components into real engines. `tests/run` starts what they need.

mod alerts;
mod backfill;
mod bigquery;
mod bucket;
mod check;
mod commands;
mod config;
mod exactly_once;
mod faults;
mod harness;
mod postgres;
mod rejects;
mod secrets;
mod serve;
mod simulation;
mod stored;
mod targets;
