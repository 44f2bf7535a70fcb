//! The connection test. Between them, its steps use every permission that delivery needs.

use tailrace_sdk::sql::backticked;
use tailrace_sdk::{Chunk, Column, ColumnType, Error, Result, http, unique_id};

use crate::api::Api;
use crate::config::CREDENTIAL;
use crate::{job, table, upload};

pub const STEPS: &[&str] = &["credentials", "authentication", "dataset", "create table", "load job", "query"];

pub fn run(api: &Api, step: &str) -> Result<String> {
    let (config, columns) = (&api.config, [Column { name: "probe".into(), kind: ColumnType::Int64 }]);
    let name = format!("tailrace_check_{}", unique_id());
    let with_table = |work: &dyn Fn() -> Result<()>| {
        table::create_scratch(api, &name, &columns)?;
        let outcome = work();
        outcome.and(table::delete(api, &name))
    };
    match step {
        "credentials" => Ok(format!("a complete key for {}", config.service_account.client_email)),
        "authentication" => http::authenticate(CREDENTIAL).map(|()| "the key was accepted".into()),
        "dataset" => Ok(format!("{} is in {}", config.dataset_address(), api.location()?)),
        "create table" => {
            with_table(&|| table::get(api, &name).map(drop))?;
            Ok("created and deleted a table".into())
        }
        "load job" => {
            with_table(&|| {
                let load = job::load(api, &name, &columns, "NEWLINE_DELIMITED_JSON");
                let row = Chunk::only("{\"probe\":1}\n");
                upload::load(api, &name, "check", load, [Ok(row)].into_iter())?.succeeded(api).map(drop)
            })?;
            Ok(format!("loaded a row, as a job of {}", config.job_project()))
        }
        "query" => {
            with_table(&|| {
                let table = backticked(&table::address(api, &name));
                let sql = format!("INSERT INTO {table} (probe) SELECT COUNT(*) FROM {table}");
                job::query(api, &name, "check", &sql)?.succeeded(api).map(drop)
            })?;
            Ok("read and wrote a table with SQL".into())
        }
        _ => Err(Error::bug(format!("no step is called {step}"))),
    }
}
