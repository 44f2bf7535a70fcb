//! The sole right to move one pipeline table's cursor.

use std::fs::{File, TryLockError};

use tailrace_model::{Error, ErrorKind, Result};

use crate::sql::Tx;
use crate::{Store, digest};

/// The right to write one pipeline table's progress.
pub struct Lease {
    pub(crate) store: Store,
    pub(crate) name: String,
    stream: i64,
    epoch: i64,
    _lock: Lock,
}

/// A lock that is held until it is dropped, or until its process dies.
pub struct Lock(File);

impl Drop for Lock {
    /// Closing the file is not enough while a child that another thread is starting shares it.
    fn drop(&mut self) {
        _ = self.0.unlock();
    }
}

impl Store {
    /// Takes the lease, or returns `None` while another holds it. Runs that earlier holders left become interrupted.
    pub async fn lease(&self, name: &str) -> Result<Option<Lease>> {
        let Some(lock) = self.lock(&digest(&[self.project().as_bytes(), name.as_bytes()]))? else { return Ok(None) };
        let key = name.to_owned();
        let take = move |tx: &Tx| {
            let stream: i64 = tx.one(
                "INSERT INTO streams (project, name, epoch) VALUES (?1, ?2, 1)
                 ON CONFLICT (project, name) DO UPDATE SET epoch = streams.epoch + 1 RETURNING id",
                &[&tx.project, &key],
            )?;
            tx.execute("UPDATE runs SET status = 'interrupted' WHERE stream = ?1 AND status = 'running'", &[&stream])?;
            Ok((stream, epoch(tx, stream)?))
        };
        let (stream, epoch) = self.write(take).await?;
        Ok(Some(Lease { store: self.clone(), name: name.into(), stream, epoch, _lock: lock }))
    }

    /// Takes the lock that a scheduler holds, or returns `None` while one is running.
    pub fn scheduler_lock(&self) -> Result<Option<Lock>> {
        self.lock(&digest(&[self.project().as_bytes()]))
    }

    fn lock(&self, name: &str) -> Result<Option<Lock>> {
        let path = self.folder.join("locks").join(name);
        let unusable = |error| Error::system(format!("{} can't be locked: {error}", path.display()));
        let file = File::create(&path).map_err(unusable)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Lock(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(unusable(error)),
        }
    }

    /// Marks as interrupted every run whose process has died.
    pub async fn reap(&self) -> Result<()> {
        let query = "SELECT name FROM streams WHERE project = ?1
                     AND id IN (SELECT stream FROM runs WHERE status = 'running')";
        for name in self.read(|tx| tx.all(query, &[&tx.project], |mut row| row.get::<String>())).await? {
            self.lease(&name).await?;
        }
        Ok(())
    }
}

impl Lease {
    /// The tenant that the pipeline belongs to.
    pub fn project(&self) -> &str {
        self.store.project()
    }

    /// Runs a write that is refused once another has taken the lease, as after its lock file was deleted.
    pub(crate) async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Tx, i64) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (stream, held) = (self.stream, self.epoch);
        let fenced = move |tx: &Tx| {
            if epoch(tx, stream)? != held {
                return Err(Error::new(ErrorKind::Retry, "another run has taken this pipeline over"));
            }
            work(tx, stream)
        };
        self.store.write(fenced).await
    }

    pub(crate) async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Tx, i64) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let stream = self.stream;
        self.store.read(move |tx| work(tx, stream)).await
    }
}

fn epoch(tx: &Tx, stream: i64) -> Result<i64> {
    tx.one("SELECT epoch FROM streams WHERE id = ?1", &[&stream])
}
