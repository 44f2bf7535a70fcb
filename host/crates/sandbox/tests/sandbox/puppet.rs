//! Loads the test guest and gives it commands.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};

use async_trait::async_trait;
use bytes::Bytes;
use serde_json::{Value, json};
use tailrace_model::{
    Chunk, Column, Destination, Error, ErrorKind, Grant, Level, Limits, Network, Nonce, Result, RowStream, Table,
};
use tailrace_sandbox::{Connection, Connector, Sandbox, Settings};
use tokio::sync::OnceCell;

const BUILD: &str = "cargo build -p tailrace-test-guest --target wasm32-wasip2 --profile connector";

pub static GUEST: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let path =
        Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("wasm32-wasip2/connector/tailrace_test_guest.wasm");
    std::fs::read(&path).unwrap_or_else(|error| panic!("{}: {error}; build it with: {BUILD}", path.display()))
});

/// A cache that holds the guest, so that it is compiled at most once.
pub async fn warm_cache() -> PathBuf {
    static WARM: OnceCell<PathBuf> = OnceCell::const_new();
    let warm = || async {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("sandbox-cache");
        load(&folder).await;
        folder
    };
    WARM.get_or_init(warm).await.clone()
}

pub async fn load(cache: &Path) -> Connector {
    Sandbox::new(Some(cache.into()), Limits::default(), Network::default()).unwrap().load(&GUEST).await.unwrap()
}

/// Everything that goes into a connection.
pub struct Setup {
    pub limits: Limits,
    pub network: Network,
    pub settings: Settings,
}

impl Setup {
    pub fn new(config: Value) -> Self {
        let settings = Settings {
            config: serde_json::from_value(config).unwrap(),
            secrets: Default::default(),
            base: env!("CARGO_TARGET_TMPDIR").into(),
            grant: Grant::Requested,
            protected: Vec::new(),
        };
        Self { limits: Limits::default(), network: Network::default(), settings }
    }

    pub fn reaching(origin: &str) -> Self {
        Self::new(json!({"origins": [origin]}))
    }

    /// With the credential `scheme`, bound to `origin`.
    pub fn with_credential(origin: &str, scheme: &str, secret: &str) -> Self {
        let mut setup = Self::new(json!({"origins": [origin], "credentials": {scheme: [origin]}}));
        let field = if scheme == "jwt" { "service_account" } else { "api_key" };
        setup.settings.secrets.insert(field.into(), secret.into());
        setup
    }

    pub fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    pub async fn configure(self) -> Result<Connection> {
        let sandbox = Sandbox::new(Some(warm_cache().await), self.limits, self.network)?;
        sandbox.load(&GUEST).await?.configure(self.settings).await
    }

    pub async fn refusal(self) -> Error {
        self.configure().await.err().expect("the settings are refused")
    }

    pub async fn open(self) -> Puppet {
        Puppet::open(&self.configure().await.unwrap()).await
    }
}

pub struct Puppet {
    pub destination: Box<dyn Destination>,
    log: Arc<Mutex<Vec<(Level, String)>>>,
}

impl Puppet {
    pub async fn open(connection: &Connection) -> Self {
        let log = Arc::new(Mutex::new(Vec::new()));
        let lines = log.clone();
        let destination =
            connection.open(Arc::new(move |level, line| lines.lock().unwrap().push((level, line.into()))));
        Self { destination: destination.await.unwrap(), log }
    }

    pub async fn run(&mut self, command: Value) -> Result<Value> {
        let result = self.destination.query(&command.to_string()).await?;
        Ok(serde_json::from_str(result.rows[0][0].as_str().unwrap()).unwrap())
    }

    pub async fn ok(&mut self, command: Value) -> Value {
        self.run(command).await.unwrap()
    }

    pub async fn error(&mut self, command: Value) -> Error {
        self.run(command).await.unwrap_err()
    }

    pub async fn stage(&mut self, rows: Rows, command: Value) -> Result<Value> {
        self.destination.stage(&Table::users(), &Nonce(command.to_string()), Box::new(rows)).await?;
        self.run(json!(["last"])).await
    }

    pub fn log(&self) -> Vec<(Level, String)> {
        self.log.lock().unwrap().clone()
    }
}

/// Chunks, and then the end or a failure.
pub struct Rows {
    pub columns: Vec<Column>,
    pub chunks: VecDeque<Bytes>,
    pub failure: Option<Error>,
}

impl Rows {
    pub fn of<T: Into<Bytes>>(chunks: impl IntoIterator<Item = T>) -> Self {
        Self { columns: Table::users().columns, chunks: chunks.into_iter().map(Into::into).collect(), failure: None }
    }
}

#[async_trait]
impl RowStream for Rows {
    fn columns(&self) -> &[Column] {
        &self.columns
    }

    async fn next(&mut self) -> Result<Option<Chunk>> {
        match self.chunks.pop_front() {
            Some(bytes) => Ok(Some(Chunk { bytes, last: self.chunks.is_empty() && self.failure.is_none() })),
            None => self.failure.take().map_or(Ok(None), Err),
        }
    }
}

/// Asserts an error's kind, and that its message or remedy has each of `parts`.
#[track_caller]
pub fn assert_error(error: &Error, kind: ErrorKind, parts: &[&str]) {
    let text = format!("{} {}", error.message, error.remedy);
    assert!(error.kind == kind && parts.iter().all(|part| text.contains(part)), "not {kind:?} {parts:?}: {error:?}");
}
