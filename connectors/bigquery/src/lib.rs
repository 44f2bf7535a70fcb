//! The BigQuery connector: appends by load job, and every other mode by a staging table and one query.

mod api;
mod check;
mod config;
mod failure;
mod job;
mod query;
mod sql;
mod table;
mod upload;
mod write;

use tailrace_sdk::{
    Capabilities, Change, Connector, Payload, Receipt, Result, ResultSet, Rows, Slot, Table, TableState,
};

use crate::api::Api;

/// A connection to one dataset.
pub struct BigQuery(Api);

impl Connector for BigQuery {
    type Config = config::Config;

    const NAME: &str = "bigquery";
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    const CHECK_STEPS: &[&str] = check::STEPS;

    fn configure(config: &Self::Config) -> Result<Capabilities> {
        config.capabilities()
    }

    fn open(config: Self::Config) -> Result<Self> {
        Ok(Self(Api::new(config)))
    }

    fn check(&mut self, step: &str) -> Result<String> {
        check::run(&self.0, step)
    }

    fn prepare_table(&mut self, table: &Table, create: bool) -> Result<Option<TableState>> {
        table::prepare(&self.0, table, create)
    }

    fn stage(&mut self, _table: &Table, nonce: &str, rows: Rows) -> Result<()> {
        write::stage(&self.0, nonce, rows)
    }

    fn commit(&mut self, change: &Change, payload: Payload) -> Result<Receipt> {
        match payload {
            Payload::Direct(rows) => write::append(&self.0, change, rows),
            Payload::Staged(count) => write::commit_staged(&self.0, change, count),
        }
    }

    fn outcome(&mut self, slot: &Slot) -> Result<Option<Receipt>> {
        write::outcome(&self.0, slot)
    }

    fn discard(&mut self, nonce: &str) -> Result<()> {
        table::delete(&self.0, &write::staging_name(nonce))
    }

    fn query(&mut self, sql: &str) -> Result<ResultSet> {
        query::run(&self.0, sql)
    }
}

tailrace_sdk::export!(BigQuery);
