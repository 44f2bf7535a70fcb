//! Reading one window on a thread of its own, and feeding its chunks to the connector.

use async_trait::async_trait;
use tailrace_data::{Output, Reader, WindowEnd};
use tailrace_model::{
    Advance, Chunk, Column, Error, ErrorKind, Result, RowStream, Seal, Span, Tally, Window, WriteMode,
};
use tokio::sync::{mpsc, oneshot};

use super::Job;
use super::crash::Point;
use super::fit::Fit;
use crate::engine::blocking;

/// The connector's end of a read.
pub struct Rows {
    pub columns: Vec<Column>,
    pub first: Option<Chunk>,
    pub rest: mpsc::Receiver<Chunk>,
    pub ended: bool,
}

#[async_trait]
impl RowStream for Rows {
    fn columns(&self) -> &[Column] {
        &self.columns
    }

    async fn next(&mut self) -> Result<Option<Chunk>> {
        if self.ended {
            return Ok(None);
        }
        let chunk = match self.first.take() {
            Some(chunk) => chunk,
            None => self.rest.recv().await.ok_or_else(|| Error::data("the host stopped reading the source"))?,
        };
        self.ended = chunk.last;
        Ok(Some(chunk))
    }
}

/// The host's end of a read.
pub struct Feed<'a> {
    pub job: &'a Job<'a>,
    pub window: &'a Window,
    pub fit: Fit<'a>,
    /// Whether the slot must be taken even with no rows, to shut out a pending window.
    pub must_commit: bool,
    pub chunks: mpsc::Sender<Chunk>,
    /// Ends when the connector's call has, whether or not it let go of the rows.
    pub wanted: oneshot::Receiver<()>,
    /// Told the times that a backfill's window covers, before any of its chunks; its read is judged then too.
    pub covering: Option<oneshot::Sender<Span>>,
    pub watch: &'a (dyn Fn(u64, &Tally) + Sync),
}

/// A read that reached the end of its window.
pub struct Read {
    pub reader: Reader,
    pub seal: Seal,
    /// Whether the seal is stored and the rows released. If not, there were none, and nothing was sent.
    pub sealed: bool,
    pub held: Vec<Error>,
    pub more: bool,
}

impl Feed<'_> {
    /// Reads the window. `None` means that the connector stopped taking rows before the read was sealed.
    pub async fn run(mut self, mut reader: Reader, mut upkeep: Advance) -> Result<Option<Read>> {
        let (outputs, mut received) = mpsc::channel(1);
        let reading = blocking(move || {
            let unwanted = |_| Error::new(ErrorKind::Retry, "the read was given up");
            let end = reader.window(&mut |output| outputs.blocking_send(output).map_err(unwanted));
            Ok((reader, end))
        });
        let relaying = async {
            let relayed = self.relay(&mut received).await;
            drop(received);
            relayed
        };
        let (read, relayed) = tokio::join!(reading, relaying);
        if !relayed? {
            return Ok(None);
        }
        let (reader, end) = read?;
        let WindowEnd { last, mut advance, covered, tally, held, notices, more } = end?;
        self.job.note(&notices);
        if self.covering.is_some() {
            self.fit.judge(&tally)?;
        }

        upkeep.0.append(&mut advance.0);
        let seal = Seal { advance: upkeep, covered, tally };
        let empties = self.window.mode == WriteMode::Replace && covered.is_some();
        let sealed = tally.rows > 0 || self.must_commit || empties;
        if sealed {
            // With the last chunk the connector can commit, so what the read holds must be on disk first.
            self.job.lease.seal(self.window.nonce.clone(), seal.clone()).await?;
            Point::Sealed.pass();
            self.hand_over(Chunk { bytes: last, last: true }).await;
        }
        Ok(Some(Read { reader, seal, sealed, held, more }))
    }

    /// Passes on what the reader yields, and says whether the connector took it all.
    async fn relay(&mut self, outputs: &mut mpsc::Receiver<Output>) -> Result<bool> {
        while let Some(output) = outputs.recv().await {
            match output {
                Output::Chunk(bytes) => {
                    if !self.hand_over(Chunk { bytes, last: false }).await {
                        return Ok(false);
                    }
                    self.must_commit = true;
                }
                Output::Covers { span, read } => {
                    self.fit.judge(&read)?;
                    self.covering.take().zip(span).map(|(covering, span)| covering.send(span));
                }
                Output::Rejects(rejects) => {
                    self.fit.example = self.fit.example.take().or_else(|| rejects.first().cloned());
                    self.job.lease.set_aside(self.window.nonce.clone(), rejects).await?;
                }
                Output::Progress { stored_bytes, tally } => {
                    (self.watch)(stored_bytes, &tally);
                    self.fit.judge_so_far(&tally)?;
                }
            }
        }
        Ok(true)
    }

    async fn hand_over(&mut self, chunk: Chunk) -> bool {
        let taken = tokio::select! {
            sent = self.chunks.send(chunk) => sent.is_ok(),
            _ = &mut self.wanted => false,
        };
        if self.must_commit {
            Point::Sending.pass();
        }
        taken
    }
}
