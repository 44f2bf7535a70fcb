//! Opening the store, and running transactions off the async threads.

use std::fs::DirBuilder;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use rusqlite::{Connection, TransactionBehavior};
use tailrace_model::{Error, Result};

use crate::migrations;
use crate::sql::{Tx, failure};

const BUSY_TIMEOUT: Duration = Duration::from_secs(60);

/// One project's view of a state. Clones share a connection.
#[derive(Clone)]
pub struct Store {
    connection: Arc<Mutex<Connection>>,
    project: Arc<str>,
    pub(crate) folder: Arc<Path>,
}

impl Store {
    /// Opens the state in `folder`, making or upgrading it if need be.
    pub async fn open(folder: PathBuf, project: &str) -> Result<Self> {
        let project = project.into();
        blocking(move || {
            let connection = connect(&folder).map_err(|error| error.within(folder.display()))?;
            Ok(Self { connection: Arc::new(Mutex::new(connection)), project, folder: folder.into() })
        })
        .await
    }

    /// The tenant by which this view's rows are keyed.
    pub fn project(&self) -> &str {
        &self.project
    }

    pub(crate) async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Tx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.transaction(TransactionBehavior::Deferred, work).await
    }

    pub(crate) async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Tx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.transaction(TransactionBehavior::Immediate, work).await
    }

    async fn transaction<T: Send + 'static>(
        &self,
        behavior: TransactionBehavior,
        work: impl FnOnce(&Tx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let store = self.clone();
        blocking(move || {
            // A panic rolls its transaction back, so the connection stays sound.
            let mut connection = store.connection.lock().unwrap_or_else(PoisonError::into_inner);
            let transaction = connection.transaction_with_behavior(behavior).map_err(failure)?;
            let value = work(&Tx { connection: &transaction, project: &store.project })?;
            transaction.commit().map_err(failure)?;
            Ok(value)
        })
        .await
    }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(Error::bug)?
}

/// Makes a folder that only this user can enter.
pub(crate) fn private_folder(path: &Path) -> std::io::Result<()> {
    let mut builder = DirBuilder::new();
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

fn connect(folder: &Path) -> Result<Connection> {
    let unusable = |error| {
        Error::system(format!("the state folder can't be used: {error}"))
            .remedy("Set `state` under [project] to a folder that this user can write.")
    };
    private_folder(&folder.join("locks")).map_err(unusable)?;
    // SQLite doesn't wait for another process that is turning a new file to WAL, so first openings take turns.
    let turn = std::fs::File::create(folder.join("locks/open")).map_err(unusable)?;
    turn.lock().map_err(unusable)?;

    let mut connection = Connection::open(folder.join("state.db")).map_err(failure)?;
    connection.busy_timeout(BUSY_TIMEOUT).map_err(failure)?;
    connection.set_prepared_statement_cache_capacity(128);
    // A seal must survive a power cut, since the commit that follows it will.
    let pragmas = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = FAST";
    connection.execute_batch(pragmas).map_err(failure)?;
    migrations::apply(&mut connection)?;
    Ok(connection)
}
