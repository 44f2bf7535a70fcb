//! A pipeline table's cursor, position and windows.

use jiff::{Timestamp, ZonedDateTime};
use tailrace_model::{Advance, Cursor, Nonce, Position, Purpose, Result, RunId, Seal, Standing, Window};

use crate::sql::{Json, Tx};
use crate::{Lease, Store, rejects, runs, standings};

/// Where a pipeline table stands.
#[derive(Debug, Default)]
pub struct Progress {
    /// Whether its cursor has been put at its start.
    pub begun: bool,
    /// Its position, once it has met its table.
    pub position: Option<Position>,
    /// The sealed windows whose slot is undecided. Any of them may have been committed, or may yet be.
    pub pending: Vec<(Window, Seal)>,
    /// The windows that can change nothing any more, and may have left a stage.
    pub spent: Vec<Window>,
}

/// A window that won its slot.
pub struct Credit {
    /// The window.
    pub window: Window,
    /// What it held.
    pub seal: Seal,
    /// The position after it.
    pub position: Position,
    /// The run that gets its counts.
    pub run: RunId,
    /// The rows that the destination added or changed.
    pub rows_written: u64,
    /// The bytes that the warehouse billed.
    pub bytes_billed: u64,
    /// The time, in the project's zone.
    pub now: ZonedDateTime,
}

impl Store {
    /// Where a pipeline table stands, for a reader who holds no lease.
    pub async fn progress(&self, name: &str) -> Result<Progress> {
        let name = name.to_owned();
        self.read(move |tx| stream_id(tx, &name)?.map_or(Ok(Progress::default()), |id| progress(tx, id))).await
    }
}

impl Lease {
    /// Where the pipeline table stands.
    pub async fn progress(&self) -> Result<Progress> {
        self.read(progress).await
    }

    /// How far the source has been delivered.
    pub async fn cursor(&self) -> Result<Cursor> {
        let query = "SELECT name, mark FROM marks WHERE stream = ?1";
        let marks = self.read(|tx, stream| tx.all(query, &[&stream], |mut row| Ok((row.get()?, row.get()?)))).await?;
        Ok(Cursor(marks.into_iter().collect()))
    }

    /// Puts the cursor at its start, in place of any other, together with a change to the pipeline's standing.
    pub async fn begin(
        &self,
        cursor: Advance,
        now: Timestamp,
        change: impl FnOnce(&mut Standing) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let pipeline = self.name.clone();
        self.write(move |tx, stream| {
            tx.execute("UPDATE streams SET begun_at = ?2 WHERE id = ?1", &[&stream, &now])?;
            tx.execute("DELETE FROM marks WHERE stream = ?1", &[&stream])?;
            move_cursor(tx, stream, &cursor)?;
            standings::amend(tx, &pipeline, now, change)
        })
        .await
    }

    /// Changes the cursor in a way that delivers nothing, such as to follow a renamed file.
    pub async fn upkeep(&self, advance: Advance) -> Result<()> {
        self.write(move |tx, stream| move_cursor(tx, stream, &advance)).await
    }

    /// Stores a position. With `abandon`, the slot of the open windows is known to be another's, and they close.
    pub async fn reposition(&self, position: Position, abandon: bool) -> Result<()> {
        self.write(move |tx, stream| {
            set_position(tx, stream, &position)?;
            if abandon { close_windows(tx, stream) } else { Ok(()) }
        })
        .await
    }

    /// Stores a window before anything is sent for it.
    pub async fn plan(&self, window: Window) -> Result<()> {
        let insert = "INSERT INTO windows (stream, nonce, status, plan) VALUES (?1, ?2, 'open', ?3)";
        self.write(move |tx, stream| tx.execute(insert, &[&stream, &window.nonce.0, &Json(&window)]).map(drop)).await
    }

    /// Stores what a read holds. From here on it may be committed.
    pub async fn seal(&self, nonce: Nonce, seal: Seal) -> Result<()> {
        let update = "UPDATE windows SET seal = ?3 WHERE stream = ?1 AND nonce = ?2";
        self.write(move |tx, stream| tx.execute(update, &[&stream, &nonce.0, &Json(seal)]).map(drop)).await
    }

    /// Moves the cursor, shows the window's rows set aside, and adds its counts to the run, all at once.
    pub async fn credit(&self, credit: Credit) -> Result<()> {
        let pipeline = self.name.clone();
        self.write(move |tx, stream| {
            move_cursor(tx, stream, &credit.seal.advance)?;
            set_position(tx, stream, &credit.position)?;
            rejects::publish(tx, stream, &credit)?;
            runs::add(tx, &pipeline, &credit)?;
            standings::amend(tx, &pipeline, credit.now.timestamp(), |standing| {
                let own = standing
                    .backfill
                    .as_mut()
                    .filter(|backfill| Purpose::Backfill(backfill.id) == credit.window.purpose);
                if let Some(backfill) = own {
                    backfill.done_until = backfill.done_until.max(credit.seal.covered.map(|span| span.end));
                    backfill.rows_written += credit.rows_written;
                }
                Ok(())
            })?;
            close_windows(tx, stream)
        })
        .await
    }

    /// Forgets a spent window whose stage is gone.
    pub async fn forget(&self, nonce: Nonce) -> Result<()> {
        self.write(move |tx, stream| {
            tx.execute("DELETE FROM rejects WHERE stream = ?1 AND nonce = ?2 AND run IS NULL", &[&stream, &nonce.0])?;
            tx.execute("DELETE FROM windows WHERE stream = ?1 AND nonce = ?2", &[&stream, &nonce.0]).map(drop)
        })
        .await
    }
}

pub(crate) fn stream_id(tx: &Tx, name: &str) -> Result<Option<i64>> {
    tx.first("SELECT id FROM streams WHERE project = ?1 AND name = ?2", &[&tx.project, &name])
}

fn progress(tx: &Tx, stream: i64) -> Result<Progress> {
    let position: Option<Json<Position>> = tx.one("SELECT position FROM streams WHERE id = ?1", &[&stream])?;
    let pending = "SELECT plan, seal FROM windows WHERE stream = ?1 AND status = 'open' AND seal IS NOT NULL";
    let spent = "SELECT plan FROM windows WHERE stream = ?1 AND (status = 'closed' OR seal IS NULL)";
    Ok(Progress {
        begun: tx.one::<Option<i64>>("SELECT begun_at FROM streams WHERE id = ?1", &[&stream])?.is_some(),
        position: position.map(|Json(position)| position),
        pending: tx.all(pending, &[&stream], |mut row| Ok((row.json()?, row.json()?)))?,
        spent: tx.all(spent, &[&stream], |mut row| row.json())?,
    })
}

fn set_position(tx: &Tx, stream: i64, position: &Position) -> Result<()> {
    tx.execute("UPDATE streams SET position = ?2 WHERE id = ?1", &[&stream, &Json(position)]).map(drop)
}

fn close_windows(tx: &Tx, stream: i64) -> Result<()> {
    tx.execute("UPDATE windows SET status = 'closed', seal = NULL WHERE stream = ?1", &[&stream]).map(drop)
}

fn move_cursor(tx: &Tx, stream: i64, advance: &Advance) -> Result<()> {
    let set = "INSERT INTO marks VALUES (?1, ?2, ?3) ON CONFLICT (stream, name) DO UPDATE SET mark = ?3";
    for (name, mark) in &advance.0 {
        match mark {
            Some(mark) => tx.execute(set, &[&stream, name, mark])?,
            None => tx.execute("DELETE FROM marks WHERE stream = ?1 AND name = ?2", &[&stream, name])?,
        };
    }
    Ok(())
}
