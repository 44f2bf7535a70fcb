//! What all of a sandbox's connectors share: the engine, the imports, the rules and the connection pool.

use std::path::PathBuf;
use std::sync::Arc;

use tailrace_model::{Error, Limits, Network, Result};
use wasmtime::component::{Component, HasSelf, Linker};
use wasmtime::{Config, Engine};

use crate::bindings::{self, ConnectorPre, PACKAGE, VERSION};
use crate::cache::Cache;
use crate::egress::Egress;
use crate::imports::Host;
use crate::limits::Ticker;
use crate::redact::Redactor;

const BUILD_REMEDY: &str = "Build the connector with Tailrace's SDK, for the target wasm32-wasip2.";

pub struct Runtime {
    pub engine: Engine,
    pub limits: Limits,
    pub ticker: Ticker,
    pub egress: Arc<Egress>,
    linker: Linker<Host>,
    cache: Option<Cache>,
}

impl Runtime {
    pub fn new(cache_dir: Option<PathBuf>, limits: Limits, network: Network) -> Result<Self> {
        let egress = Arc::new(Egress::new(network)?);
        let (engine, linker) =
            engine().map_err(|error| Error::system(format!("the sandbox can't start: {error:#}")))?;
        let cache = cache_dir.map(|folder| Cache::new(folder, &engine));
        Ok(Self { ticker: Ticker::start(engine.clone())?, engine, limits, egress, linker, cache })
    }

    /// Compiles and links a component. This blocks.
    pub fn prepare(&self, wasm: &[u8], digest: &str) -> Result<ConnectorPre<Host>> {
        check_header(wasm)?;
        let component = self.compile(wasm, digest)?;
        self.check_version(&component)?;
        self.linker.instantiate_pre(&component).and_then(ConnectorPre::new).map_err(|error| {
            Error::config(format!("this component is not a Tailrace connector: {}", cause(&error))).remedy(BUILD_REMEDY)
        })
    }

    fn compile(&self, wasm: &[u8], digest: &str) -> Result<Component> {
        if let Some(component) = self.cache.as_ref().and_then(|cache| cache.read(digest)) {
            return Ok(component);
        }
        let component = Component::from_binary(&self.engine, wasm).map_err(|error| {
            Error::config(format!("this WebAssembly component is damaged or invalid: {}", cause(&error)))
                .remedy("Build or download it again.")
        })?;
        if let Some(cache) = &self.cache {
            cache.write(digest, &component);
        }
        Ok(component)
    }

    fn check_version(&self, component: &Component) -> Result<()> {
        let shape = component.component_type();
        let names = shape.imports(&self.engine).chain(shape.exports(&self.engine)).map(|(name, _)| name);
        let mut versions = names.filter_map(|name| Some(name.strip_prefix(PACKAGE)?.split_once('@')?.1));
        match versions.find(|version| !version.strip_prefix(VERSION).is_some_and(|patch| patch.starts_with('.'))) {
            None => Ok(()),
            Some(found) => Err(Error::config(format!(
                "this connector was built for version {found} of the interface, and this Tailrace runs {VERSION}"
            ))
            .remedy("Use a build of the connector that was made for this version of Tailrace.")),
        }
    }
}

fn engine() -> wasmtime::Result<(Engine, Linker<Host>)> {
    let mut config = Config::new();
    // A panic prints its own place, so backtraces would only make compiled code larger and slower to load.
    config.epoch_interruption(true).wasm_backtrace_max_frames(None).generate_address_map(false);
    let engine = Engine::new(&config)?;
    let mut linker = Linker::new(&engine);
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
    bindings::Connector::add_to_linker::<_, HasSelf<_>>(&mut linker, |host| host)?;
    Ok((engine, linker))
}

fn check_header(wasm: &[u8]) -> Result<()> {
    let message = match wasm {
        [0, b'a', b's', b'm', _, _, 1, 0, ..] => return Ok(()),
        [0, b'a', b's', b'm', _, _, 0, 0, ..] => "this is a core WebAssembly module, not a component",
        _ => "this is not a WebAssembly component",
    };
    Err(Error::config(message).remedy(BUILD_REMEDY))
}

/// The engine's account of a component quotes names that the component chose.
fn cause(error: &wasmtime::Error) -> String {
    Redactor::default().line(&format!("{error:#}"))
}
