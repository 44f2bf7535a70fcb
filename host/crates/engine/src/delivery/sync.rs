//! Incremental sync: deliver what is past the cursor, window by window.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tailrace_data::{ReadOptions, Reader, Survey};
use tailrace_model::{Error, ErrorKind, Position, Purpose, Result, Scope, Seal, Tally, WriteMode, count};

use super::{Job, Session};
use crate::engine::blocking;
use crate::{Choice, Progress};

/// How often one run may find its slot taken, or its rows miscounted, before it stops.
const SURPRISES: usize = 8;
/// How many of a read's notices, or held files, reach the log.
const NOTICES: usize = 50;

impl Job<'_> {
    /// One try at delivering everything that is due.
    pub async fn sync(&self, choice: &mut Option<Choice>) -> Result<()> {
        let connection = self.engine.resolve(&self.pipeline.destination).await?;
        let progress = self.lease.progress().await?;
        let settled = progress.position.as_ref().filter(|position| {
            let unchanged = position.target.settings == self.target_settings(&connection)
                && position.source == self.pipeline.source.pattern;
            unchanged && choice.is_none() && progress.pending.is_empty() && progress.spent.is_empty()
        });
        let mut surveyed = None;
        if let Some(position) = settled {
            let survey = self.survey(scope(position)).await?;
            if survey.is_empty() {
                return self.rest(&survey, true).await;
            }
            surveyed = Some((scope(position), survey));
        }
        let mut session = self.open(&connection, progress, choice).await?;
        let synced = session.sync(surveyed).await;
        synced.and(session.sweep().await)
    }

    async fn survey(&self, scope: Scope) -> Result<Survey> {
        let (files, cursor, now) = (self.pipeline.source.clone(), self.lease.cursor().await?, self.engine.now());
        let survey = blocking(move || tailrace_data::survey(&files, &cursor, scope, now)).await?;
        self.note(survey.notices());
        if survey.matched_files() == 0 {
            self.log.warn(format!("no file matches {}", self.pipeline.source.pattern));
        }
        Ok(survey)
    }

    /// Ends a run that has nothing to read. The cursor may change only while no pending window could move it.
    async fn rest(&self, survey: &Survey, settled: bool) -> Result<()> {
        self.log.info("there is nothing new to send");
        if settled && !survey.upkeep().0.is_empty() {
            self.lease.upkeep(survey.upkeep().clone()).await?;
        }
        self.refuse_held(survey.held().to_vec())
    }

    pub(super) fn note(&self, notices: &[String]) {
        notices.iter().take(NOTICES).for_each(|notice| self.log.warn(notice));
        if notices.len() > NOTICES {
            self.log.warn(format!("and {} like these", count((notices.len() - NOTICES) as u64, "more notice")));
        }
    }

    /// Fails the run for the files that it could not send, once it has sent the rest.
    fn refuse_held(&self, mut held: Vec<Error>) -> Result<()> {
        if held.is_empty() {
            return Ok(());
        }
        let mut first = held.remove(0);
        self.note(&held.iter().map(Error::to_string).collect::<Vec<_>>());
        if !held.is_empty() {
            first.message += &format!(" (and {}, named in the run's log)", count(held.len() as u64, "more file"));
        }
        first.remedy = first.remedy.replace("PIPELINE", &self.pipeline.name);
        Err(first)
    }
}

impl Session<'_> {
    async fn sync(&mut self, mut surveyed: Option<(Scope, Survey)>) -> Result<()> {
        self.confirm().await?;
        for _ in 0..SURPRISES {
            let survey = match surveyed.take().filter(|(surveyed, _)| *surveyed == scope(&self.position)) {
                Some((_, survey)) => survey,
                None => self.job.survey(scope(&self.position)).await?,
            };
            if survey.is_empty() {
                return self.job.rest(&survey, self.pending.is_empty()).await;
            }
            if let Some(held) = self.drain(survey).await? {
                return self.job.refuse_held(held);
            }
        }
        Err(Error::new(ErrorKind::Held, "the destination keeps answering with commits that are not this run's")
            .remedy("Check that no other machine runs a copy of this state at the same time."))
    }

    /// Delivers all that a survey found, and returns the files held. `None` means that a new survey is needed.
    async fn drain(&mut self, survey: Survey) -> Result<Option<Vec<Error>>> {
        let (job, reconcile) = (self.job, self.position.reconcile);
        let (purpose, mode) = match job.pipeline.mode {
            WriteMode::Append if reconcile => (Purpose::Reconcile, WriteMode::InsertMissing),
            mode if reconcile => (Purpose::Reconcile, mode),
            mode => (Purpose::Sync, mode),
        };
        let options = ReadOptions {
            mode,
            encoding: self.capabilities.encoding,
            now: job.engine.now(),
            // Rows that share an identity must be counted together, so a comparison is one window.
            window_bytes: Some(job.engine.config.project.window_size).filter(|_| !reconcile),
            max_partitions: self.capabilities.max_partitions.filter(|_| mode == WriteMode::Append),
        };
        let (mut held, mut upkeep, total_bytes) =
            (survey.held().to_vec(), survey.upkeep().clone(), survey.stored_bytes());
        let delivered = AtomicU64::new(0);
        let watch = |bytes, tally: &Tally| {
            if let Some(watch) = &job.options.watch {
                watch(Progress { bytes, total_bytes, rows: delivered.load(Relaxed) + tally.rows });
            }
        };
        let mut reader = Reader::new(survey, &job.pipeline.shape, options)?;
        loop {
            let with_upkeep = |seal: &mut Seal| {
                upkeep.0.append(&mut seal.advance.0);
                seal.advance = std::mem::take(&mut upkeep);
            };
            let read = self.deliver(reader, (purpose, mode), &watch, with_upkeep).await?;
            self.sweep().await?;
            let Some(read) = read.filter(|_| !self.position.reconcile) else { return Ok(None) };
            held.extend(read.held);
            if !read.more {
                return Ok(Some(held));
            }
            delivered.fetch_add(read.seal.tally.rows, Relaxed);
            reader = read.reader;
        }
    }
}

fn scope(position: &Position) -> Scope {
    if position.reconcile { Scope::All } else { Scope::New }
}
