//! Commits. A slot is a series of job IDs, of which the next is used only once the last is seen to have failed. So at
//! most one job per slot succeeds, and its label holds the nonce.

use tailrace_sdk::{Backoff, Change, Error, ErrorKind, Receipt, Result, Rows, Slot, log};

use crate::api::Api;
use crate::job::{self, Job};
use crate::{sql, table, upload};

enum SlotState {
    Taken(Receipt),
    /// The ID of the next job to try.
    Free(String),
}

/// The name of a staging table, and the ID of the job that loads it.
pub fn staging_name(nonce: &str) -> String {
    format!("tailrace_staging_{nonce}")
}

pub fn outcome(api: &Api, slot: &Slot) -> Result<Option<Receipt>> {
    Ok(match inspect(api, slot)? {
        SlotState::Taken(receipt) => Some(receipt),
        SlotState::Free(_) => None,
    })
}

/// One load job straight into the target, which bills no query bytes.
pub fn append(api: &Api, change: &Change, rows: Rows) -> Result<Receipt> {
    let load = job::load(api, &change.table.name, &change.table.columns, "AVRO");
    take_slot(api, &change.slot, |id| upload::load(api, id, &change.nonce, load, rows))
}

pub fn stage(api: &Api, nonce: &str, rows: Rows) -> Result<()> {
    let (name, columns) = (staging_name(nonce), rows.columns());
    table::create_scratch(api, &name, &columns)?;
    upload::load(api, &name, nonce, job::load(api, &name, &columns, "AVRO"), rows)?.succeeded(api).map(drop)
}

pub fn commit_staged(api: &Api, change: &Change, count: u64) -> Result<Receipt> {
    // Nothing but this one load writes to the stage or creates it, so if it still exists it holds what was loaded.
    let staging = staging_name(&change.nonce);
    let loaded = job::find(api, &staging)?.and_then(|job| job.rows()).unwrap_or(0);
    if loaded != count {
        return Err(Error::retry(format!("BigQuery staged {loaded} of {count} rows")));
    }
    let sql = sql::change(change, &table::address(api, &staging), &table::address(api, &change.table.name))?;
    let mut backoff = Backoff::default();
    loop {
        match take_slot(api, &change.slot, |id| job::query(api, id, &change.nonce, &sql)) {
            Ok(receipt) => return Ok(receipt),
            // Trying again here saves a second upload, unless a table has gone.
            Err(error) if error.message.contains("Not found") => return Err(error),
            Err(error) => backoff.after(error)?,
        }
    }
}

fn take_slot(api: &Api, slot: &Slot, run: impl FnOnce(&str) -> Result<Job>) -> Result<Receipt> {
    match inspect(api, slot)? {
        SlotState::Taken(receipt) => Ok(receipt),
        SlotState::Free(id) => {
            let job = run(&id)?.succeeded(api)?;
            log::info(format!("BigQuery job {id} is done"));
            Ok(receipt(&job))
        }
    }
}

fn inspect(api: &Api, slot: &Slot) -> Result<SlotState> {
    let id = |attempt: &str| format!("tailrace_{}_{}_{attempt}", slot.series, slot.sequence);
    let mut attempt = 0_u64;
    loop {
        let current = id(&attempt.to_string());
        match job::find(api, &current) {
            Ok(None) => return Ok(SlotState::Free(current)),
            Ok(Some(job)) if job.failure(api).is_none() => return Ok(SlotState::Taken(receipt(&job))),
            Ok(Some(_)) => attempt += 1,
            // Another account's job can't be read. If an ID that was never used is merely "not found", this is one.
            Err(error) if error.kind == ErrorKind::Permission && matches!(job::find(api, &id("none")), Ok(None)) => {
                log::warn(format!("the job {current} belongs to another service account, and can't be read"));
                return Ok(SlotState::Taken(Receipt { nonce: String::new(), rows: None, bytes_billed: 0 }));
            }
            Err(error) => return Err(error),
        }
    }
}

fn receipt(job: &Job) -> Receipt {
    Receipt { nonce: job.nonce().into(), rows: job.rows(), bytes_billed: job.bytes_billed() }
}
