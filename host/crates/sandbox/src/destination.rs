//! The engine's `Destination`, over a connector's `destination` resource.

use std::sync::Arc;

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use tailrace_model::{
    Change, Destination, Nonce, Payload, Receipt, Result, ResultSet, RowStream, Slot, Table, TableState,
};
use wasmtime::Store;
use wasmtime::component::ResourceAny;

use crate::bindings::delivery::{self, GuestDestination};
use crate::bindings::types;
use crate::imports::{Access, Host, Reply};
use crate::instance::{Instance, Program};

type Call<'a, T> = BoxFuture<'a, Reply<T>>;

pub struct Sandboxed {
    program: Program,
    config: Arc<str>,
    access: Access,
    /// Empty after a trap or a cancelled call. The next call then starts another instance.
    open: Option<(Instance, ResourceAny)>,
}

impl Sandboxed {
    pub async fn open(program: Program, config: Arc<str>, access: Access) -> Result<Self> {
        let mut destination = Self { program, config, access, open: None };
        destination.open = Some(destination.start().await?);
        Ok(destination)
    }

    async fn start(&mut self) -> Result<(Instance, ResourceAny)> {
        let config = self.config.clone();
        let (mut instance, reply) = Instance::start(&self.program, Some(self.access.clone()))
            .await?
            .call(|exports, store| {
                let guest = exports.tailrace_connector_delivery().destination();
                Box::pin(async move { guest.call_open(store, &config).await })
            })
            .await?;
        let this = instance.host().verdict(reply)?;
        Ok((instance, this))
    }

    async fn call<T: Send>(
        &mut self,
        call: impl for<'a> FnOnce(GuestDestination<'a>, &'a mut Store<Host>, ResourceAny) -> Call<'a, T> + Send,
    ) -> Result<T> {
        let (instance, this) = match self.open.take() {
            Some(open) => open,
            None => self.start().await?,
        };
        let (mut instance, reply) = instance
            .call(|exports, store| call(exports.tailrace_connector_delivery().destination(), store, this))
            .await?;
        let verdict = instance.host().verdict(reply);
        self.open = Some((instance, this));
        verdict
    }
}

#[async_trait]
impl Destination for Sandboxed {
    async fn check(&mut self, step: &str) -> Result<String> {
        let step = step.to_owned();
        let found = self.call(|guest, store, this| Box::pin(async move { guest.call_check(store, this, &step).await }));
        let found = found.await?;
        Ok(self.access.granted.redactor.line(&found))
    }

    async fn prepare_table(&mut self, table: &Table, create: bool) -> Result<Option<TableState>> {
        let table = types::Table::from(table);
        let state = self.call(|guest, store, this| {
            Box::pin(async move { guest.call_prepare_table(store, this, &table, create).await })
        });
        state.await?.map(TableState::try_from).transpose()
    }

    async fn stage(&mut self, table: &Table, nonce: &Nonce, rows: Box<dyn RowStream>) -> Result<()> {
        let (table, nonce) = (types::Table::from(table), nonce.0.clone());
        self.call(|guest, store, this| {
            Box::pin(async move {
                let rows = store.data_mut().lend(rows)?;
                guest.call_stage(store, this, &table, &nonce, rows).await
            })
        })
        .await
    }

    async fn commit(&mut self, change: &Change, payload: Payload) -> Result<Receipt> {
        let change = delivery::Change::from(change);
        let receipt = self.call(|guest, store, this| {
            Box::pin(async move {
                let payload = match payload {
                    Payload::Direct(rows) => delivery::Payload::Direct(store.data_mut().lend(rows)?),
                    Payload::Staged(count) => delivery::Payload::Staged(count),
                };
                guest.call_commit(store, this, &change, payload).await
            })
        });
        receipt.await?.try_into()
    }

    async fn outcome(&mut self, slot: &Slot) -> Result<Option<Receipt>> {
        let slot = delivery::Slot::from(slot);
        let held =
            self.call(|guest, store, this| Box::pin(async move { guest.call_outcome(store, this, &slot).await }));
        held.await?.map(Receipt::try_from).transpose()
    }

    async fn discard(&mut self, nonce: &Nonce) -> Result<()> {
        let nonce = nonce.0.clone();
        self.call(|guest, store, this| Box::pin(async move { guest.call_discard(store, this, &nonce).await })).await
    }

    async fn query(&mut self, sql: &str) -> Result<ResultSet> {
        let sql = sql.to_owned();
        let rows = self.call(|guest, store, this| Box::pin(async move { guest.call_query(store, this, &sql).await }));
        rows.await?.try_into()
    }
}
