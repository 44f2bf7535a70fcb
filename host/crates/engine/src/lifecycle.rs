//! What an operator can ask of a pipeline. Each request is only written to the store, and whoever holds the pipeline's
//! lease carries it out between two windows.

use jiff::civil::Date;
use tailrace_model::{Backfill, BackfillStatus, Error, ErrorKind, Lifecycle, Result, Span, Standing, WriteMode};

use crate::Engine;

/// What to backfill.
#[derive(Clone, Copy, Debug, Default)]
pub struct BackfillRequest {
    /// The first and last day, in the project's time zone; every row if `None`.
    pub dates: Option<(Date, Date)>,
    /// Whether to rewrite those days, and not just add what is missing.
    pub replace: bool,
    /// Whether rewriting may remove rows that the source no longer has.
    pub allow_loss: bool,
}

impl Engine {
    /// Has a pipeline wait, with its cursor where it is.
    pub async fn pause(&self, pipeline: &str) -> Result<Standing> {
        self.ask(pipeline, |standing| {
            standing.lifecycle = Lifecycle::Paused;
            Ok(())
        })
        .await
    }

    /// Has a paused pipeline go on, or a failing one try again at once.
    pub async fn resume(&self, pipeline: &str) -> Result<Standing> {
        let now = self.now();
        self.ask(pipeline, move |standing| {
            if standing.lifecycle == Lifecycle::Paused {
                standing.lifecycle = Lifecycle::Running;
            }
            standing.nudge(now);
            Ok(())
        })
        .await
    }

    /// Ends a pipeline for good. Its history is kept.
    pub async fn stop(&self, pipeline: &str) -> Result<Standing> {
        self.ask(pipeline, |standing| {
            standing.lifecycle = Lifecycle::Stopped;
            cancel(standing).or(Ok(()))
        })
        .await
    }

    /// Asks for a backfill, which the pipeline's next run carries out. Asking again for the active one changes nothing.
    pub async fn backfill(&self, pipeline: &str, request: BackfillRequest) -> Result<Standing> {
        if request.replace && self.config.pipeline(pipeline)?.mode != WriteMode::Append {
            return Err(Error::config("only appended rows, such as events, can be replaced")
                .remedy("Leave out --replace: a backfill merges each user's newest version."));
        }
        let (span, now, name) =
            (request.dates.map(|dates| self.span(dates)).transpose()?, self.now(), pipeline.to_owned());
        self.ask(pipeline, move |standing| {
            if standing.lifecycle == Lifecycle::Paused {
                return Err(Error::new(ErrorKind::Held, format!("{name} is paused"))
                    .remedy(format!("Resume it first, with `tailrace resume {name}`.")));
            }
            standing.nudge(now);
            match standing.active_backfill() {
                None => enqueue(standing, span, request),
                Some(active)
                    if (active.span, active.replace, active.allow_loss)
                        == (span, request.replace, request.allow_loss) => {}
                Some(_) => {
                    return Err(Error::new(ErrorKind::Held, format!("{name} has another backfill under way"))
                        .remedy(format!("Let it finish, or end it with `tailrace backfill {name} --cancel`.")));
                }
            }
            Ok(())
        })
        .await
    }

    /// Ends a pipeline's backfill after its current window.
    pub async fn cancel_backfill(&self, pipeline: &str) -> Result<Standing> {
        let now = self.now();
        self.ask(pipeline, move |standing| cancel(standing).map(|()| standing.nudge(now))).await
    }

    /// The instants from the start of one day to the end of another, in the project's time zone.
    fn span(&self, (first, last): (Date, Date)) -> Result<Span> {
        if first > last {
            return Err(Error::config(format!("the range starts on {first}, after its end on {last}")));
        }
        if first.year() < 1000 || last.year() > 9000 {
            return Err(
                Error::config("the range must lie within the years 1000 to 9000").remedy("For every row, use --all.")
            );
        }
        let start = |day: Date| {
            let midnight = day.to_zoned_datetime(self.config.project.timezone.clone()).map_err(Error::config)?;
            Result::<i64>::Ok(midnight.timestamp().as_microsecond())
        };
        Ok(Span { start: start(first)?, end: start(last.tomorrow().map_err(Error::config)?)? })
    }

    async fn ask(
        &self,
        pipeline: &str,
        change: impl Fn(&mut Standing) -> Result<()> + Send + 'static,
    ) -> Result<Standing> {
        let name = self.config.pipeline(pipeline)?.name.clone();
        let unless_stopped = move |standing: &mut Standing| match standing.lifecycle {
            Lifecycle::Stopped => Err(Error::new(ErrorKind::Held, format!("{name} has been stopped, which is final"))
                .remedy("To export again, declare a pipeline under a new name.")),
            _ => change(standing),
        };
        self.store().await?.amend_one(pipeline, self.now(), unless_stopped).await
    }
}

pub(crate) fn enqueue(standing: &mut Standing, span: Option<Span>, request: BackfillRequest) {
    standing.backfill = Some(Backfill {
        id: standing.backfill.as_ref().map_or(1, |last| last.id + 1),
        status: BackfillStatus::Active,
        span,
        replace: request.replace,
        allow_loss: request.allow_loss,
        done_until: None,
        rows_written: 0,
    });
}

fn cancel(standing: &mut Standing) -> Result<()> {
    let active = standing.active_backfill().ok_or_else(|| Error::config("no backfill is under way"))?;
    standing.end_backfill(active.id, BackfillStatus::Cancelled);
    Ok(())
}
