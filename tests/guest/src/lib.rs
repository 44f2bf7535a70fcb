//! A connector that does whatever a sandbox test tells it to.
//!
//! A command is a JSON array: a verb from [`command`], then its arguments. `query` takes one as its SQL and returns
//! the result as JSON text. `stage` and `commit` take one as their nonce, and the verb `last` returns its result.

mod command;
mod request;
mod setup;

#[allow(unsafe_code)] // The component model's imports and entry points.
mod bindings {
    wit_bindgen::generate!({ path: "../../wit", world: "connector" });

    // Entry points have names that only a Wasm linker takes.
    #[cfg(target_arch = "wasm32")]
    const _: () = {
        use crate::Puppet;
        export!(Puppet with_types_in crate::bindings);
    };
}

use std::cell::RefCell;

use bindings::exports::tailrace::connector::delivery::{self, Change, Payload, Receipt, Slot, TableState};
use bindings::tailrace::connector::rows::RowStream;
use bindings::tailrace::connector::types::{Error, ResultSet, Table, Value};
use command::State;
use serde_json::Value as Json;

type Result<T> = std::result::Result<T, Error>;

/// The connector.
pub struct Puppet(RefCell<State>);

impl Puppet {
    fn obey(&self, command: &str, rows: Option<RowStream>) -> Result<Json> {
        let mut state = self.0.borrow_mut();
        if rows.is_some() {
            state.rows = rows;
        }
        state.last = state.run(&parse(command))?;
        Ok(state.last.clone())
    }
}

fn parse(text: &str) -> Json {
    serde_json::from_str(text).expect("the test sent JSON")
}

fn text(value: &Json) -> String {
    value.as_str().unwrap_or_default().into()
}

fn number(value: &Json) -> u64 {
    value.as_u64().unwrap_or_default()
}

fn items(value: &Json) -> &[Json] {
    value.as_array().map_or(&[], Vec::as_slice)
}

impl delivery::Guest for Puppet {
    type Destination = Self;
}

impl delivery::GuestDestination for Puppet {
    fn open(config: String) -> Result<delivery::Destination> {
        Ok(delivery::Destination::new(Self(RefCell::new(State { config: parse(&config), ..State::default() }))))
    }

    fn check(&self, step: String) -> Result<String> {
        Ok(step)
    }

    fn prepare_table(&self, table: Table, create: bool) -> Result<Option<TableState>> {
        Ok(create.then(|| TableState { address: table.name, generation: table.key.join(","), empty: true }))
    }

    fn stage(&self, _: Table, nonce: String, rows: RowStream) -> Result<()> {
        self.obey(&nonce, Some(rows)).map(drop)
    }

    fn commit(&self, change: Change, payload: Payload) -> Result<Receipt> {
        let rows = match payload {
            Payload::Direct(rows) => self.obey(&change.nonce, Some(rows))?.as_u64(),
            Payload::Staged(count) => Some(count),
        };
        Ok(Receipt { nonce: change.nonce, rows, bytes_billed: change.slot.sequence })
    }

    fn outcome(&self, slot: Slot) -> Result<Option<Receipt>> {
        Ok(Some(Receipt { nonce: slot.series, rows: None, bytes_billed: 0 }))
    }

    fn discard(&self, _: String) -> Result<()> {
        Ok(())
    }

    fn query(&self, sql: String) -> Result<ResultSet> {
        let result = self.obey(&sql, None)?;
        Ok(ResultSet { columns: vec!["json".into()], rows: vec![vec![Value::Text(result.to_string())]] })
    }
}
