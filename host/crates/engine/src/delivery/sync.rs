//! Incremental sync: deliver what is past the cursor, window by window.

use tailrace_data::{Input, Reader, Survey};
use tailrace_model::{Error, Purpose, Result, Scope, WriteMode, count};

use super::window::{Drained, Errand};
use super::{End, Job, Session};
use crate::Choice;
use crate::config::Source;
use crate::engine::blocking;

impl Job<'_> {
    /// One try at delivering everything that is due.
    pub async fn sync(&self, choice: &mut Option<Choice>) -> Result<End> {
        let connection = self.engine.resolve(&self.pipeline.destination).await?;
        let (input, progress) = self.take_stock().await?;
        let settled = progress.position.as_ref().filter(|position| {
            let unchanged =
                position.target.settings == self.target_settings(&connection) && position.source == input.id();
            unchanged && choice.is_none() && progress.pending.is_empty() && progress.spent.is_empty()
        });
        let mut surveyed = None;
        if let Some(position) = settled {
            let survey = self.survey(&input, position.scope).await?;
            if survey.is_empty() {
                return self.rest(survey).await;
            }
            surveyed = Some((position.scope, survey));
        }
        let mut session = self.open(&connection, &input, progress, choice).await?;
        let ended = session.sync(&input, surveyed).await;
        session.sweep().await?;
        ended
    }

    async fn survey(&self, input: &Input, scope: Scope) -> Result<Survey> {
        let look = || async {
            let (input, cursor, now) = (input.clone(), self.lease.cursor().await?, self.engine.now());
            blocking(move || input.survey(&cursor, scope, now)).await
        };
        let mut survey = look().await?;
        if let Some(pause) = survey.pause() {
            tokio::time::sleep(pause).await;
            survey = look().await?;
        }
        self.note(survey.notices());
        if let (Source::Files { files, .. }, Some(0)) = (&self.pipeline.source, survey.matched_files()) {
            self.log.warn(format!("no file matches {}", files.pattern));
        }
        Ok(survey)
    }

    /// Ends a run that has nothing to read, and no pending window that could move the cursor.
    async fn rest(&self, survey: Survey) -> Result<End> {
        self.log.info("there is nothing new to send");
        if !survey.upkeep().0.is_empty() {
            self.lease.upkeep(survey.upkeep().clone()).await?;
        }
        self.refuse_held(survey.held().to_vec())
    }

    /// Fails the run for the files that it could not send, once it has sent the rest.
    fn refuse_held(&self, mut held: Vec<Error>) -> Result<End> {
        if held.is_empty() {
            return Ok(End::Finished);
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
    async fn sync(&mut self, input: &Input, mut surveyed: Option<(Scope, Survey)>) -> Result<End> {
        let (job, mut repaired) = (self.job, false);
        if let Some(end) = job.interruption(&self.secrets).await? {
            return Ok(end);
        }
        for _ in 0..Self::SURPRISES {
            let scope = self.position.scope;
            let survey = match surveyed.take().filter(|(surveyed, _)| *surveyed == scope) {
                Some((_, survey)) => survey,
                None => job.survey(input, scope).await?,
            };
            // Even with no rows, a commit is the only way to be sure that a pending window won't land.
            if survey.is_empty() && self.pending.is_empty() {
                return job.rest(survey).await;
            }
            // A database's repair may leave new rows to the plan that follows it.
            let again =
                survey.overlaps() && matches!(input, Input::Database(..)) && !std::mem::replace(&mut repaired, true);
            let mode = if survey.overlaps() && job.appends() { WriteMode::InsertMissing } else { job.pipeline.mode };
            // Rows that share an identity must be counted together, so a comparison is one window.
            let options = self.read_options(mode, !survey.overlaps());
            let (mut held, upkeep) = (survey.held().to_vec(), survey.upkeep().clone());
            // A source that is away settles no doubt about its rows.
            let purpose = Purpose::Sync(if survey.is_empty() { Scope::New } else { scope });
            let reader = Reader::new(survey, &job.pipeline.shape, options)?;
            match self.drain(reader, Errand { purpose, mode, lossless: false, stamped_at: None }, upkeep).await? {
                Drained::Interrupted(end) => return Ok(end),
                Drained::All(more_held) if self.position.scope == Scope::New && !again => {
                    held.extend(more_held);
                    return job.refuse_held(held);
                }
                Drained::All(_) | Drained::Displaced => {}
            }
        }
        Err(Self::contested())
    }
}
