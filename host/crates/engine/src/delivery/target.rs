//! Opening a session: find the table, and make sure that it and the source are those that the cursor speaks of.

use std::sync::Arc;

use serde_json::json;
use tailrace_data::Input;
use tailrace_model::{Error, ErrorKind, Position, Result, Scope, Slot, SourceId, TableState, Target};
use tailrace_state::{Progress, Revision, digest, random_id};

use super::{Job, Session};
use crate::Choice;
use crate::config::Start;
use crate::connect::Resolved;

impl<'a> Job<'a> {
    /// A digest of the settings that choose the table.
    pub(super) fn target_settings(&self, connection: &Resolved) -> String {
        let settings = json!([connection.description.name, connection.settings, self.pipeline.shape.table]);
        digest(&[settings.to_string().as_bytes()])
    }

    /// Opens the destination and settles what earlier runs left. The operator's choice is used up once it is stored.
    pub(super) async fn open(
        &'a self,
        connection: &Resolved,
        input: &Input,
        progress: Progress,
        choice: &mut Option<Choice>,
    ) -> Result<Session<'a>> {
        let (secrets, configured) =
            (self.engine.secrets_digest(self.pipeline).await?, self.engine.configure(connection).await?);
        let log = self.log.clone();
        let mut destination = configured.open(Arc::new(move |level, message| log.write(level, message))).await?;
        let create = progress.position.is_none() || choice.is_some();
        let found = destination.prepare_table(&self.pipeline.shape.table, create).await?;
        if let Some(cause) =
            self.doubt(found.as_ref(), &input.id(), progress.position.as_ref()).filter(|_| choice.is_none())
        {
            return Err(Error::new(ErrorKind::Held, cause).remedy(format!(
                "To fill the table from the whole source, with no row doubled, use `tailrace run {0} --resend`. To \
                 send only new rows, use `tailrace run {0} --go-on`.",
                self.pipeline.name
            )));
        }
        let TableState { address, generation, empty } =
            found.ok_or_else(|| Error::bug("the connector did not create the table"))?;
        let target = Target { address, generation, settings: self.target_settings(connection) };

        let is_first = progress.position.is_none();
        let position = match progress.position {
            Some(position) => position,
            None => self.first_position(target.clone(), input.id(), empty, *choice).await?,
        };
        let (capabilities, revision) = (configured.capabilities().clone(), self.keep_revision(connection).await?);
        let mut session =
            Session { job: self, destination, capabilities, revision, secrets, position, pending: progress.pending };
        session.settle().await?;
        session.sweep().await?;
        session.adopt(target, input, choice.take()).await?;
        session.confirm().await?;
        // A cursor that has just passed every file has nothing in doubt, and a comparison would send their history.
        let passed_all = is_first && self.pipeline.start != Start::Beginning && matches!(input, Input::Files(..));
        if passed_all && session.position.scope == Scope::Doubtful {
            session.reposition(Position { scope: Scope::New, ..session.position.clone() }, false).await?;
        }
        Ok(session)
    }

    /// Why the cursor may not speak for this table and source.
    fn doubt(&self, found: Option<&TableState>, source: &SourceId, position: Option<&Position>) -> Option<String> {
        let Some(Position { target: known, source: known_source, .. }) = position else {
            let table = found.filter(|table| !table.empty && self.pipeline.start == Start::Now)?;
            return Some(format!(
                "{} already holds rows, and this state is new, so starting now could leave a gap after them",
                table.address
            ));
        };
        let both_files = matches!((source, known_source), (SourceId::Files(_), SourceId::Files(_)));
        Some(match found {
            None => format!(
                "the table {} doesn't exist, and earlier rows went to {}",
                self.pipeline.shape.table.name, known.address
            ),
            Some(table) if table.address != known.address => {
                format!("the pipeline now points at {}, and earlier rows went to {}", table.address, known.address)
            }
            Some(table) if table.generation != known.generation => {
                format!("{} is not the table that earlier rows went to: it has been made anew", table.address)
            }
            _ if source == known_source || both_files => return None,
            _ => format!("the pipeline now reads {source}, and its cursor is of {known_source}"),
        })
    }

    async fn first_position(
        &self,
        target: Target,
        source: SourceId,
        empty: bool,
        choice: Option<Choice>,
    ) -> Result<Position> {
        let doubtful = self.appends() && !empty;
        if doubtful {
            self.log.warn(format!(
                "{} already holds rows that this state knows nothing of, so only missing rows are sent",
                target.address
            ));
        }
        let position = Position {
            target,
            source,
            slot: Slot { series: random_id()?, sequence: 0 },
            lineage: 0,
            claim: self.appends(),
            scope: match choice {
                Some(Choice::Resend) => Scope::All,
                _ if doubtful => Scope::Doubtful,
                _ => Scope::New,
            },
            confirmed_at: self.engine.now(),
            rows: 0,
        };
        self.lease.reposition(position.clone(), false).await?;
        Ok(position)
    }

    /// Stores the definition by which windows are about to be read, and returns its digest.
    async fn keep_revision(&self, destination: &Resolved) -> Result<String> {
        let source = match self.pipeline.source.connection() {
            Some(name) => Some(self.engine.resolve(name).await?.definition()),
            None => None,
        };
        let definition = json!({"pipeline": self.pipeline, "source": source, "destination": destination.definition()});
        let revision = Revision { origin: "file".into(), definition: definition.to_string() };
        let digest = revision.digest();
        self.engine.store().await?.keep_revision(revision).await.map(|()| digest)
    }
}

impl Session<'_> {
    /// Points the position at this table and source, and applies the operator's choice.
    async fn adopt(&mut self, target: Target, input: &Input, choice: Option<Choice>) -> Result<()> {
        let (job, mut position, source) = (self.job, self.position.clone(), input.id());
        let known = &position.target;
        if (&known.address, &known.generation) != (&target.address, &target.generation) {
            job.log.info(format!("from now on, rows go to {}", target.address));
            position.lineage = 0;
            // A pending window may still land, and only its own slot keeps it from landing twice.
            position.claim = job.appends() && self.pending.is_empty();
        }
        let mut abandon = false;
        match (&position.source, &source) {
            (known, _) if *known == source => {}
            (SourceId::Files(known), SourceId::Files(_)) => job.log.warn(format!(
                "the source has changed from {known} to {source}. Files are known by their content, so any that were \
                 delivered before are not sent again"
            )),
            (SourceId::Rows(_), SourceId::Rows(_)) if choice != Some(Choice::Resend) => {
                job.log.info(format!("from now on, rows come from {source}"));
            }
            _ => {
                // Nothing of the old cursor holds, nor of a pending window that would move it.
                job.begin(input, if choice == Some(Choice::Resend) { Start::Beginning } else { Start::Now }).await?;
                abandon = true;
            }
        }
        if choice == Some(Choice::Resend) {
            position.scope = Scope::All;
        }
        let position = Position { target, source, ..position };
        if position != self.position { self.reposition(position, abandon).await } else { Ok(()) }
    }
}
