//! Joins a [`Connector`] to the WIT's exports.

use std::cell::RefCell;

use crate::__bindings::exports::tailrace::connector::{delivery, setup};
use crate::__bindings::tailrace::connector::rows::RowStream;
use crate::{
    Capabilities, Change, Connector, Error, Payload, Receipt, Result, ResultSet, Rows, Slot, Table, TableState, secret,
};

/// Exports a [`Connector`] from the component. On other targets it does nothing, so that unit tests run natively.
#[macro_export]
macro_rules! export {
    ($connector:ty) => {
        #[cfg(target_arch = "wasm32")]
        #[allow(unsafe_code)] // The component model's entry points.
        const _: () = {
            type Exported = $crate::__Exported<$connector>;
    $crate::__bindings::__export_bindings!(Exported with_types_in $crate::__bindings);
        };
    };
}

/// A connector as the component model sees it.
pub struct Exported<C>(RefCell<C>);

fn parse<C: Connector>(config: &str) -> Result<C::Config> {
    // By way of a tree, since a line and column in JSON that the operator never wrote would mislead.
    serde_json::from_str(config).and_then(serde_json::from_value).map_err(Error::config)
}

impl<C: Connector> setup::Guest for Exported<C> {
    fn describe() -> setup::Description {
        let settings = schemars::generate::SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
        let schema = settings.into_generator().into_root_schema_for::<C::Config>().to_value();
        setup::Description {
            name: C::NAME.into(),
            version: C::VERSION.into(),
            secrets: secret::fields(&schema),
            config_schema: schema.to_string(),
            check_steps: C::CHECK_STEPS.iter().map(|&step| step.into()).collect(),
        }
    }

    fn configure(config: String) -> Result<Capabilities> {
        C::configure(&parse::<C>(&config)?)
    }
}

impl<C: Connector> delivery::Guest for Exported<C> {
    type Destination = Self;
}

impl<C: Connector> delivery::GuestDestination for Exported<C> {
    fn open(config: String) -> Result<delivery::Destination> {
        Ok(delivery::Destination::new(Self(RefCell::new(C::open(parse::<C>(&config)?)?))))
    }

    fn check(&self, step: String) -> Result<String> {
        self.0.borrow_mut().check(&step)
    }

    fn prepare_table(&self, table: Table, create: bool) -> Result<Option<TableState>> {
        self.0.borrow_mut().prepare_table(&table, create)
    }

    fn stage(&self, table: Table, nonce: String, rows: RowStream) -> Result<()> {
        self.0.borrow_mut().stage(&table, &nonce, Rows(rows))
    }

    fn commit(&self, change: Change, payload: delivery::Payload) -> Result<Receipt> {
        let payload = match payload {
            delivery::Payload::Direct(rows) => Payload::Direct(Rows(rows)),
            delivery::Payload::Staged(count) => Payload::Staged(count),
        };
        self.0.borrow_mut().commit(&change, payload)
    }

    fn outcome(&self, slot: Slot) -> Result<Option<Receipt>> {
        self.0.borrow_mut().outcome(&slot)
    }

    fn discard(&self, nonce: String) -> Result<()> {
        self.0.borrow_mut().discard(&nonce)
    }

    fn query(&self, sql: String) -> Result<ResultSet> {
        self.0.borrow_mut().query(&sql)
    }
}
