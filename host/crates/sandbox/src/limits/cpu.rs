//! Interrupts running guests, so that other tasks get their turn and a call's CPU time can be counted.

use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::task::Poll;
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use tailrace_model::{Error, Result};
use wasmtime::Engine;

use super::Exceeded;

const TICK: Duration = Duration::from_millis(10);

/// Advances the engine's epoch while a guest runs. It is a thread, since guests may occupy every async worker.
pub struct Ticker {
    activity: Arc<Activity>,
    thread: Thread,
}

#[derive(Default)]
struct Activity {
    running: AtomicUsize,
    stopped: AtomicBool,
}

impl Ticker {
    pub fn start(engine: Engine) -> Result<Self> {
        let activity = Arc::new(Activity::default());
        let watched = activity.clone();
        let tick = move || {
            while !watched.stopped.load(SeqCst) {
                if watched.running.load(SeqCst) == 0 {
                    thread::park();
                } else {
                    thread::sleep(TICK);
                    engine.increment_epoch();
                }
            }
        };
        let thread = thread::Builder::new().name("sandbox-ticker".into()).spawn(tick);
        let thread = thread.map_err(|error| Error::system(format!("the sandbox can't start a thread: {error}")))?;
        Ok(Self { activity, thread: thread.thread().clone() })
    }

    /// Drives a call into a guest, which runs only while it is polled and yields at every tick.
    pub async fn meter<T>(&self, limit: Duration, mut call: BoxFuture<'_, wasmtime::Result<T>>) -> wasmtime::Result<T> {
        let mut used = Duration::ZERO;
        poll_fn(|context| {
            let (_running, entered) = (Running::on(self), Instant::now());
            let poll = call.as_mut().poll(context);
            used += entered.elapsed();
            if poll.is_pending() && used > limit { Poll::Ready(Err(Exceeded::CpuTime(limit).into())) } else { poll }
        })
        .await
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        self.activity.stopped.store(true, SeqCst);
        self.thread.unpark();
    }
}

struct Running<'a>(&'a Activity);

impl<'a> Running<'a> {
    fn on(ticker: &'a Ticker) -> Self {
        if ticker.activity.running.fetch_add(1, SeqCst) == 0 {
            ticker.thread.unpark();
        }
        Self(&ticker.activity)
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.0.running.fetch_sub(1, SeqCst);
    }
}
