//! Driving the scheduler in real time: the tick, the config file, alerts and shutdown.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tailrace_model::{Error, Result, count, printable};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, MissedTickBehavior};

use super::Service;
use crate::Engine;
use crate::config::Config;

const TICK: Duration = Duration::from_millis(500);
/// How many ticks pass between two looks at what there is to alert about.
const ALERT_TICKS: u64 = 10;

/// What the process around a service can tell it.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Signal {
    /// Read the config again, and give failing pipelines another try.
    Reload,
    /// Let runs finish their window, and end. A second one ends them at once.
    Shutdown,
}

/// What a service shows of itself.
#[derive(Clone)]
pub struct View {
    /// The engine, with the last good config.
    pub engine: Arc<Engine>,
    /// Why the config file, as it is now, is not in use.
    pub config_error: Option<Error>,
    /// Why nothing can be scheduled.
    pub fault: Option<Error>,
    /// When the scheduler last stepped.
    pub stepped_at: Instant,
    /// Whether it is shutting down.
    pub closing: bool,
}

impl Service {
    /// A view of a service that has just started.
    pub fn view(&self) -> View {
        View {
            engine: self.engine.clone(),
            config_error: None,
            fault: None,
            stepped_at: Instant::now(),
            closing: false,
        }
    }

    /// Runs until told to shut down, following the config file at `path`.
    pub async fn serve(
        mut self,
        path: &Path,
        mut signals: mpsc::Receiver<Signal>,
        view: watch::Sender<View>,
        grace: Duration,
    ) {
        let mut ticks = tokio::time::interval(TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut file = Followed { path, loaded: None, seen: None };
        let (mut alerting, mut notice, mut tick) = (JoinSet::new(), None::<String>, 0_u64);
        loop {
            let (mut reload, mut forced) = (false, false);
            tokio::select! {
                signal = signals.recv() => match signal {
                    Some(Signal::Reload) => forced = true,
                    Some(Signal::Shutdown) | None => break,
                },
                Some(_) = self.ended() => {}
                _ = ticks.tick() => (reload, tick) = (file.has_settled_anew(), tick + 1),
            }
            // A borrow of the view must end before it is changed, or the two would wait for each other.
            let was_broken = view.borrow().config_error.is_some();
            if (reload || forced)
                && let Some(reloaded) = self.follow(path, forced, was_broken).await
            {
                notice = reloaded.as_ref().err().map(|error| format!("{REFUSED}: {error}"));
                view.send_modify(|view| (view.engine, view.config_error) = (self.engine.clone(), reloaded.err()));
            }
            let fault = self.step().await.err();
            let was_sound = view.borrow().fault.is_none();
            if let Some(error) = fault.as_ref().filter(|_| was_sound) {
                tracing::error!("nothing can be scheduled: {error}. {}", error.remedy);
            }
            view.send_modify(|view| (view.fault, view.stepped_at) = (fault, Instant::now()));

            if let Some(Ok(Err(error))) = alerting.try_join_next() {
                tracing::warn!("{error}");
            }
            if tick % ALERT_TICKS == 0
                && alerting.is_empty()
                && let Some(alert) = self.alert(notice.as_deref())
            {
                alerting.spawn(alert);
                notice = None;
            }
        }
        view.send_modify(|view| view.closing = true);
        self.close(signals, grace).await;
    }

    /// Reads the config file, and changes to it unless it is the one in use.
    async fn follow(&mut self, path: &Path, forced: bool, was_broken: bool) -> Option<Result<()>> {
        let reloaded = match Config::read(path) {
            Ok(config) if config.has_text_of(&self.engine.config) && !forced && !was_broken => return None,
            Ok(config) => self.reload(config).await,
            Err(error) => Err(error),
        };
        match &reloaded {
            Ok(()) => tracing::info!(
                "the config is reloaded: {}",
                count(self.engine.config.pipelines.len() as u64, "pipeline")
            ),
            Err(error) => tracing::error!("{REFUSED}: {}", printable(&error.message.replace('\n', " "))),
        }
        Some(reloaded)
    }

    /// A run that is cut short loses nothing: the next start settles what it left.
    async fn close(mut self, mut signals: mpsc::Receiver<Signal>, grace: Duration) {
        tracing::info!("shutting down, with {} under way", count(self.runs.len() as u64, "run"));
        self.interrupt();
        tokio::select! {
            () = async { while self.ended().await.is_some() {} } => return,
            () = tokio::time::sleep(grace) => {}
            Some(Signal::Shutdown) = signals.recv() => {}
        }
        tracing::warn!("cutting {} short; the next start settles what is left", count(self.runs.len() as u64, "run"));
        self.tasks.shutdown().await;
    }
}

const REFUSED: &str = "the config has changed and can't be used, so the last good one goes on running";

/// The config file, as the ticks see it.
struct Followed<'a> {
    path: &'a Path,
    loaded: Option<Option<Stamp>>,
    seen: Option<Option<Stamp>>,
}

type Stamp = (u64, SystemTime, u64);

impl Followed<'_> {
    /// Whether the file has changed and then rested for a tick, so that half of a save is never taken for a config.
    fn has_settled_anew(&mut self) -> bool {
        use std::os::unix::fs::MetadataExt;
        let stamp =
            std::fs::metadata(self.path).ok().and_then(|file| Some((file.len(), file.modified().ok()?, file.ino())));
        self.seen.replace(stamp) == Some(stamp) && self.loaded.replace(stamp) != Some(stamp)
    }
}
