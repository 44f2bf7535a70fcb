//! The SQLite connector: a real destination in one local file, with every write mode.

mod check;
mod config;
mod sql;
mod table;
mod write;

use tailrace_sdk::{
    Capabilities, Change, Connector, Error, Payload, Receipt, Result, ResultSet, Slot, Table, TableState, sqlite,
};

/// A connection to one database file.
pub struct Sqlite {
    config: config::Config,
}

impl Connector for Sqlite {
    type Config = config::Config;

    const NAME: &str = "sqlite";
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    const CHECK_STEPS: &[&str] = check::STEPS;

    fn configure(config: &Self::Config) -> Result<Capabilities> {
        config.capabilities()
    }

    fn open(config: Self::Config) -> Result<Self> {
        Ok(Self { config })
    }

    fn check(&mut self, step: &str) -> Result<String> {
        check::run(&self.config, step)
    }

    fn prepare_table(&mut self, table: &Table, create: bool) -> Result<Option<TableState>> {
        table::prepare(table, create)
    }

    fn commit(&mut self, change: &Change, payload: Payload) -> Result<Receipt> {
        match payload {
            Payload::Direct(rows) => write::commit(change, rows),
            Payload::Staged(_) => Err(Error::bug("nothing is ever staged")),
        }
    }

    fn outcome(&mut self, slot: &Slot) -> Result<Option<Receipt>> {
        write::outcome(slot)
    }

    fn query(&mut self, sql: &str) -> Result<ResultSet> {
        sqlite::execute(sql, &[])
    }
}

tailrace_sdk::export!(Sqlite);
