//! The scheduler. It holds no timer: a driver calls [`Service::step`] as time passes, and [`Service::ended`] to wait.

mod agenda;
mod serve;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use jiff::Timestamp;
use tailrace_model::{Error, ErrorKind, Result, Standing};
use tailrace_state::Lock;
use tokio::task::{Id, JoinSet};

pub use serve::{Signal, View};

use crate::alerts::News;
use crate::config::{Config, Problem};
use crate::schedule::later;
use crate::{Engine, Outcome, RunOptions};
use agenda::{Seat, Waiting};

/// How long to leave a pipeline that another process is running, or whose run could not even be recorded.
const HOLD_OFF: Duration = Duration::from_secs(5);
/// The least time between two alerts.
const ALERT_INTERVAL: Duration = Duration::from_secs(60);

/// Runs one project's pipelines as they fall due. One may run on a state at a time.
pub struct Service {
    engine: Arc<Engine>,
    entries: HashMap<String, Entry>,
    /// The number of the last change to a standing that has been read.
    seen: i64,
    /// The time of the last step.
    stepped_at: Timestamp,
    runs: HashMap<Id, Underway>,
    tasks: JoinSet<Result<Outcome>>,
    started_at: Timestamp,
    alerted_at: Option<Timestamp>,
    _lock: Lock,
}

struct Entry {
    standing: Standing,
    due: Option<Timestamp>,
    running: bool,
}

struct Underway {
    pipeline: String,
    seat: Seat,
    interrupt: Arc<AtomicBool>,
}

impl Service {
    /// Takes charge of the engine's state. A connection whose secret is at fault fails only its own pipelines.
    pub async fn start(engine: Engine) -> Result<Self> {
        Problem::refuse(&engine.problems(|_| false).await)?;
        let (store, now) = (engine.store().await?, engine.now());
        let mut tries = 0..20;
        let lock = loop {
            match store.scheduler_lock()? {
                Some(lock) => break lock,
                // A command may hold it for a moment, to see whether a scheduler is running.
                None if tries.next().is_some() => tokio::time::sleep(Duration::from_millis(50)).await,
                None => return Err(Error::new(ErrorKind::Held, "another `tailrace serve` is running on this state")),
            }
        };
        store.reap().await?;
        let (entries, runs, tasks) = (HashMap::new(), HashMap::new(), JoinSet::new());
        let mut service = Self {
            engine: engine.into(),
            entries,
            seen: 0,
            stepped_at: now,
            runs,
            tasks,
            started_at: now,
            alerted_at: None,
            _lock: lock,
        };
        service.enrol().await?;
        Ok(service)
    }

    /// The engine, with the last good config.
    pub fn engine(&self) -> &Arc<Engine> {
        &self.engine
    }

    /// Changes to a new config, unless it has problems. A run whose settings have changed ends after its window.
    pub async fn reload(&mut self, config: Config) -> Result<()> {
        let old = self.engine.clone();
        if config.problems.is_empty() && config.project.state != old.config.project.state {
            return Err(Error::config("`state` can't change while serving").remedy("Restart to use another state."));
        }
        let new = old.successor(config).await;
        let changed = |name: &str| old.config.connections.get(name) != new.config.connections.get(name);
        Problem::refuse(&new.problems(changed).await)?;
        for run in self.runs.values() {
            let (before, after) = (old.config.pipeline(&run.pipeline).ok(), new.config.pipeline(&run.pipeline).ok());
            let same = before == after && after.is_some_and(|pipeline| !pipeline.connections().any(changed));
            if !same || !new.has_sandbox_of(&old) {
                run.interrupt.store(true, Relaxed);
            }
        }
        self.engine = new.into();
        self.enrol().await
    }

    /// Starts whatever is due and has room.
    pub async fn step(&mut self) -> Result<()> {
        self.refresh().await?;
        let (config, now) = (&self.engine.config, self.stepped_at);
        let waiting = config.pipelines.iter().filter_map(|pipeline| {
            let entry = self.entries.get(&pipeline.name).filter(|entry| !entry.running)?;
            Some(Waiting {
                pipeline,
                due: entry.due.filter(|&due| due <= now)?,
                failing: entry.standing.failure.is_some(),
            })
        });
        for (pipeline, seat) in agenda::admit(config, waiting.collect(), self.runs.values().map(|run| &run.seat)) {
            let (engine, name, interrupt) = (self.engine.clone(), pipeline.name.clone(), Arc::<AtomicBool>::default());
            self.entries.entry(name.clone()).and_modify(|entry| entry.running = true);
            let options = RunOptions { interrupt: interrupt.clone(), scheduled: true, ..RunOptions::default() };
            let task = self.tasks.spawn(async move { engine.run(&name, &options).await });
            self.runs.insert(task.id(), Underway { pipeline: pipeline.name.clone(), seat, interrupt });
        }
        Ok(())
    }

    /// Waits for a run to end, or returns `None` if none is under way. Dropping the future loses nothing.
    pub async fn ended(&mut self) -> Option<Result<Outcome>> {
        let (task, outcome) =
            self.tasks.join_next_with_id().await?.unwrap_or_else(|panic| (panic.id(), Err(Error::bug(panic))));
        let pipeline = self.runs.remove(&task)?.pipeline;
        if let Err(error) = &outcome {
            tracing::error!(pipeline, "the run can't be recorded: {error}. {}", error.remedy);
        }
        if let Some(entry) = self.entries.get_mut(&pipeline) {
            entry.running = false;
            if !matches!(outcome, Ok(Outcome::Ran(_))) {
                entry.due = entry.due.map(|_| later(self.engine.now(), HOLD_OFF));
            }
        }
        Some(outcome)
    }

    /// When the next pipeline falls due, as of the last step.
    pub fn next_due(&self) -> Option<Timestamp> {
        self.entries.values().filter(|entry| !entry.running).filter_map(|entry| entry.due).min()
    }

    /// The sending of whatever alert is owed, as of the last step, with `notice` from the driver at its head. `None`
    /// means that there is nothing to say, or that the last alert is too recent.
    pub fn alert(&mut self, notice: Option<&str>) -> Option<impl Future<Output = Result<()>> + Send + use<>> {
        let (engine, now) = (self.engine.clone(), self.stepped_at);
        let alerts = engine.config.alerts.as_ref()?;
        if self.alerted_at.is_some_and(|last| (last..later(last, ALERT_INTERVAL)).contains(&now)) {
            return None;
        }
        // After a restart everything is overdue, and most of it catches up by itself.
        let judge_lateness = later(self.started_at, 5 * ALERT_INTERVAL) <= now;
        let about = |pipeline: &crate::config::Pipeline| {
            alerts.news(pipeline, &self.entries.get(&pipeline.name)?.standing, now, judge_lateness)
        };
        let notice = notice.map(|text| News { subject: None, text: format!("Tailrace: {text}") });
        let news: Vec<News> = notice.into_iter().chain(engine.config.pipelines.iter().filter_map(about)).collect();
        self.alerted_at = Some(now).filter(|_| !news.is_empty()).or(self.alerted_at);
        (!news.is_empty()).then_some(async move { engine.announce(news).await })
    }

    /// Asks every run to end after its window.
    pub fn interrupt(&self) {
        self.runs.values().for_each(|run| run.interrupt.store(true, Relaxed));
    }

    /// Creates the standings of new pipelines, gives failing ones another try, and works out every due time anew.
    async fn enrol(&mut self) -> Result<()> {
        let now = self.engine.now();
        let names = self.engine.config.pipelines.iter().map(|pipeline| pipeline.name.clone()).collect();
        let nudge = move |_: &str, standing: &mut Standing| {
            standing.nudge(now);
            Ok(())
        };
        self.seen = 0;
        self.entries.clear();
        self.engine.store().await?.amend(names, now, nudge).await?;
        self.refresh().await
    }

    /// Takes in what runs and commands have written to the store.
    async fn refresh(&mut self) -> Result<()> {
        let now = self.engine.now();
        if now < std::mem::replace(&mut self.stepped_at, now) {
            self.seen = 0;
        }
        for (change, name, standing) in self.engine.store().await?.standings(self.seen).await? {
            self.seen = change;
            if let Ok(pipeline) = self.engine.config.pipeline(&name) {
                let running = self.runs.values().any(|run| run.pipeline == name);
                self.entries.insert(name, Entry { due: pipeline.schedule.due(&standing, now), standing, running });
            }
        }
        Ok(())
    }
}
