//! Opening a session: find the table, and make sure that it is the one that the cursor speaks of.

use std::sync::Arc;

use serde_json::json;
use tailrace_model::{Error, ErrorKind, Position, Result, Slot, TableState, Target, WriteMode};
use tailrace_state::{Progress, Revision, digest, random_id};

use super::{Job, Session};
use crate::Choice;
use crate::connect::Resolved;

impl<'a> Job<'a> {
    /// A digest of the settings that choose the table.
    pub(super) fn target_settings(&self, connection: &Resolved) -> String {
        let settings = json!([connection.connector.description().name, connection.settings, self.pipeline.shape.table]);
        digest(&[settings.to_string().as_bytes()])
    }

    /// Opens the destination and settles what earlier runs left. The operator's choice is used up once it is stored.
    pub(super) async fn open(
        &'a self,
        connection: &Resolved,
        progress: Progress,
        choice: &mut Option<Choice>,
    ) -> Result<Session<'a>> {
        let configured = self.engine.configure(connection).await?;
        let log = self.log.clone();
        let mut destination = configured.open(Arc::new(move |level, message| log.write(level, message))).await?;
        let create = progress.position.is_none() || choice.is_some();
        let found = destination.prepare_table(&self.pipeline.shape.table, create).await?;
        let target = self.recognise(found.as_ref(), progress.position.as_ref(), connection, choice.is_some())?;

        let definition = json!({"pipeline": self.pipeline, "destination": connection.definition()}).to_string();
        let revision = Revision { origin: "file".into(), definition };
        let position = match progress.position.clone() {
            Some(position) => position,
            None => self.first_position(target.clone(), found.is_some_and(|table| table.empty)).await?,
        };
        let capabilities = configured.capabilities().clone();
        let (pending, digest) = (progress.pending, revision.digest());
        let mut session = Session { job: self, destination, capabilities, revision: digest, position, pending };
        self.engine.store().await?.keep_revision(revision).await?;
        session.settle().await?;
        session.sweep().await?;
        session.adopt(target, *choice).await?;
        *choice = None;
        Ok(session)
    }

    /// The table as a target, unless it is not the known one and the operator has not said what to do.
    fn recognise(
        &self,
        found: Option<&TableState>,
        position: Option<&Position>,
        connection: &Resolved,
        chosen: bool,
    ) -> Result<Target> {
        let name = &self.pipeline.shape.table.name;
        let cause = match (found, position.filter(|_| !chosen).map(|position| &position.target)) {
            (None, None) => return Err(Error::bug(format!("the connector did not create the table {name}"))),
            (None, Some(known)) => {
                format!("the table {name} doesn't exist, and earlier rows went to {}", known.address)
            }
            (Some(table), Some(known)) if table.address != known.address => {
                format!("the pipeline now points at {}, and earlier rows went to {}", table.address, known.address)
            }
            (Some(table), Some(known)) if table.generation != known.generation => {
                format!("{} is not the table that earlier rows went to: it has been made anew", table.address)
            }
            (Some(TableState { address, generation, .. }), _) => {
                let settings = self.target_settings(connection);
                return Ok(Target { address: address.clone(), generation: generation.clone(), settings });
            }
        };
        Err(Error::new(ErrorKind::Held, cause).remedy(format!(
            "To fill it from the whole source, with no row doubled, use `tailrace run {0} --resend`. To send only \
             new rows, use `tailrace run {0} --go-on`.",
            self.pipeline.name
        )))
    }

    async fn first_position(&self, target: Target, empty: bool) -> Result<Position> {
        let appends = self.pipeline.mode == WriteMode::Append;
        if appends && !empty {
            let address = &target.address;
            self.log.warn(format!(
                "{address} already holds rows that this state knows nothing of, so only missing rows are sent"
            ));
        }
        let position = Position {
            target,
            source: self.pipeline.source.pattern.clone(),
            slot: Slot { series: random_id()?, sequence: 0 },
            lineage: 0,
            claim: appends,
            reconcile: appends && !empty,
            confirmed_at: self.engine.now(),
            rows: 0,
        };
        self.lease.reposition(position.clone(), false).await?;
        Ok(position)
    }
}

impl Session<'_> {
    /// Points the position at this table and source, and applies the operator's choice.
    async fn adopt(&mut self, target: Target, choice: Option<Choice>) -> Result<()> {
        let (job, mut position) = (self.job, self.position.clone());
        let known = &position.target;
        if (&known.address, &known.generation) != (&target.address, &target.generation) {
            job.log.info(format!("from now on, rows go to {}", target.address));
            position.lineage = 0;
            // A pending window may still land, and only its own slot keeps it from landing twice.
            position.claim = job.pipeline.mode == WriteMode::Append && self.pending.is_empty();
        }
        let source = &job.pipeline.source.pattern;
        if position.source != *source {
            job.log.warn(format!(
                "the source has changed from {} to {source}. Files are known by their content, so any that were \
                 delivered before are not sent again",
                position.source
            ));
        }
        position.reconcile |= choice == Some(Choice::Resend);
        let position = Position { target, source: source.clone(), ..position };
        if position != self.position { self.reposition(position, false).await } else { Ok(()) }
    }
}
