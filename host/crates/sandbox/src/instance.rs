//! One running instance of a connector, and the limits on each call into it.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use tailrace_model::{Error, Result};
use wasmtime::component::ResourceTableError;
use wasmtime::{Store, Trap, UpdateDeadline};

use crate::bindings::{Connector as Exports, ConnectorPre};
use crate::imports::{Access, Host};
use crate::limits::{Exceeded, MAX_HANDLES};
use crate::runtime::Runtime;

/// With access to nothing, a connector has nothing to wait for.
const SETUP_TIME: Duration = Duration::from_secs(60);

/// A component that is ready to be instantiated.
#[derive(Clone)]
pub struct Program {
    pub runtime: Arc<Runtime>,
    pub linked: ConnectorPre<Host>,
}

pub struct Instance {
    runtime: Arc<Runtime>,
    store: Store<Host>,
    exports: Exports,
}

impl Instance {
    /// With no `access`, every import that reaches outside refuses.
    pub async fn start(program: &Program, access: Option<Access>) -> Result<Self> {
        let runtime = program.runtime.clone();
        let mut store = Store::new(&runtime.engine, Host::new(&runtime, access));
        store.limiter(|host| &mut host.memory);
        store.set_max_component_handles(2 * MAX_HANDLES);
        store.set_hostcall_fuel(usize::try_from(runtime.limits.memory).unwrap_or(usize::MAX));
        // Tokio's own yield also lets timers and sockets be polled before the guest goes on.
        store.epoch_deadline_callback(|_| Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now()))));
        let limits = CallLimits::begin(&runtime, &mut store);
        let outcome = limits.run(Box::pin(program.linked.instantiate_async(&mut store))).await;
        let exports = finish(store.data_mut(), outcome).await?;
        Ok(Self { runtime, store, exports })
    }

    /// Makes one call. An instance that trapped or was cancelled can't be entered again, so only success returns it.
    pub async fn call<T: Send>(
        mut self,
        call: impl for<'a> FnOnce(&'a Exports, &'a mut Store<Host>) -> BoxFuture<'a, wasmtime::Result<T>> + Send,
    ) -> Result<(Self, T)> {
        let limits = CallLimits::begin(&self.runtime, &mut self.store);
        let outcome = limits.run(call(&self.exports, &mut self.store)).await;
        let value = finish(self.store.data_mut(), outcome).await?;
        Ok((self, value))
    }

    pub fn host(&mut self) -> &mut Host {
        self.store.data_mut()
    }
}

struct CallLimits<'a> {
    runtime: &'a Runtime,
    wall_time: Duration,
    overdue: Exceeded,
}

impl<'a> CallLimits<'a> {
    fn begin(runtime: &'a Runtime, store: &mut Store<Host>) -> Self {
        store.set_epoch_deadline(1);
        let wall_time = runtime.limits.wall_time;
        if store.data().has_access() || wall_time <= SETUP_TIME {
            Self { runtime, wall_time, overdue: Exceeded::WallTime(wall_time) }
        } else {
            Self { runtime, wall_time: SETUP_TIME, overdue: Exceeded::SetupTime(SETUP_TIME) }
        }
    }

    async fn run<T>(self, call: BoxFuture<'_, wasmtime::Result<T>>) -> wasmtime::Result<T> {
        let metered = self.runtime.ticker.meter(self.runtime.limits.cpu_time, call);
        tokio::time::timeout(self.wall_time, metered).await.unwrap_or_else(|_| Err(self.overdue.into()))
    }
}

async fn finish<T>(host: &mut Host, outcome: wasmtime::Result<T>) -> Result<T> {
    match outcome {
        Ok(value) => host.end_call().await.map(|()| value),
        Err(trap) => {
            let error = explain(&trap, host.last_words());
            host.shut_down().await;
            Err(host.redactor().error(error))
        }
    }
}

fn explain(trap: &wasmtime::Error, last_words: Option<String>) -> Error {
    if let Some(exceeded) = trap.downcast_ref::<Exceeded>() {
        return (*exceeded).into();
    }
    if let Some(ResourceTableError::Full) = trap.downcast_ref() {
        return Exceeded::Handles.into();
    }
    let message = match (trap.downcast_ref::<Trap>(), last_words) {
        (Some(Trap::StackOverflow), _) => "the connector overflowed its stack".to_owned(),
        (_, Some(words)) if words.starts_with("panicked at") => format!("the connector {words}"),
        (_, Some(words)) => format!("the connector crashed ({}) after printing: {words}", trap.root_cause()),
        (_, None) => format!("the connector crashed: {}", trap.root_cause()),
    };
    Error::bug(message).remedy("Report this to the connector's author.")
}
