//! A compiled connector, and what it says about itself.

use std::sync::Arc;

use ring::digest::{SHA256, digest};
use tailrace_model::{Description, Result};

use crate::instance::{Instance, Program};
use crate::runtime::Runtime;
use crate::{Connection, Settings, blocking, convert};

/// A compiled connector.
#[derive(Clone)]
pub struct Connector {
    program: Program,
    digest: Arc<str>,
    description: Arc<Description>,
}

impl Connector {
    pub(crate) async fn load(runtime: Arc<Runtime>, wasm: &[u8]) -> Result<Self> {
        let wasm = wasm.to_vec();
        let (program, digest) = blocking(move || {
            let digest = hex::encode(digest(&SHA256, &wasm));
            Ok((Program { linked: runtime.prepare(&wasm, &digest)?, runtime }, digest))
        })
        .await?;
        let instance = Instance::start(&program, None).await?;
        let (_, described) =
            instance.call(|exports, store| Box::pin(exports.tailrace_connector_setup().call_describe(store))).await?;
        Ok(Self { program, digest: digest.into(), description: Arc::new(convert::description(described)?) })
    }

    /// The component's SHA-256, in hex.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// What the connector says about itself.
    pub fn description(&self) -> &Description {
        &self.description
    }

    /// Checks one connection's settings. This sends no request and creates no file.
    pub async fn configure(&self, settings: Settings) -> Result<Connection> {
        Connection::configure(&self.program, &self.description, settings).await
    }
}
