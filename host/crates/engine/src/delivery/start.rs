//! Putting a cursor at its start.

use tailrace_data::Input;
use tailrace_model::{Advance, Error, ErrorKind, Lifecycle, Result, Span, Standing};
use tailrace_state::Progress;

use super::Job;
use crate::BackfillRequest;
use crate::config::Start;
use crate::engine::blocking;
use crate::lifecycle::enqueue;

impl Job<'_> {
    /// Opens the source, and returns where the pipeline stands in it. A new pipeline takes its start before it meets
    /// its destination, so that nothing is skipped while that is being mended.
    pub(super) async fn take_stock(&self) -> Result<(Input, Progress)> {
        let (input, progress) = (self.engine.input(self.pipeline).await?, self.lease.progress().await?);
        if !progress.begun {
            let is_first_run = self.standing.lifecycle == Lifecycle::Created;
            self.begin(
                &input,
                match self.pipeline.start {
                    Start::Now if !is_first_run => Start::At(self.standing.created_at),
                    start => start,
                },
            )
            .await?;
        }
        Ok((input, progress))
    }

    pub(super) async fn begin(&self, input: &Input, start: Start) -> Result<()> {
        let (name, now) = (&self.pipeline.name, self.engine.now());
        let at = match start {
            Start::Beginning => return self.lease.begin(Advance::default(), now, |_| Ok(())).await,
            Start::Now => None,
            Start::At(time) => Some(time),
        };
        // Files have no order in time, so their cursor passes them all, and a backfill takes the rows that are due.
        let due = at.filter(|_| matches!(input, Input::Files(..)));
        let remedy = format!("Use `tailrace run {name}` first, and then backfill again.");
        let catch_up = move |standing: &mut Standing| {
            let Some(from) = due else { return Ok(()) };
            if standing.active_backfill().is_some() {
                return Err(
                    Error::new(ErrorKind::Held, format!("the rows from {from} on are yet to be sent")).remedy(remedy)
                );
            }
            let span = Span { start: from.as_microsecond(), end: Span::FOREVER };
            enqueue(standing, Some(span), BackfillRequest::default());
            Ok(())
        };
        let (input, shape) = (input.clone(), self.pipeline.shape.clone());
        self.lease.begin(blocking(move || input.begin(&shape, at, now)).await?, now, catch_up).await?;
        self.log.warn(format!(
            "sync starts at {}. To send the rows from before then, use `tailrace backfill {name} --all`, or \
             `--from DATE --to DATE`",
            at.unwrap_or(now).strftime("%F %T UTC")
        ));
        Ok(())
    }
}
