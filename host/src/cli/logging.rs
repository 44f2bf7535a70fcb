//! Showing `tracing` events.

use std::fmt::Debug;

use tracing::field::{Field, Visit};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::util::SubscriberInitExt;

use crate::output::Output;

/// For a command that someone waits for: warnings as plain lines, above any progress bar.
pub fn foreground(out: &Output, verbose: u8) {
    tracing_subscriber::registry().with(Notes(out.clone()).with_filter(own(verbose))).init();
}

/// For a service: timed lines, as text or JSON.
pub fn service(json: bool, verbose: u8) {
    let lines = tracing_subscriber::fmt::layer().with_target(false).with_writer(std::io::stderr);
    let lines = if json { lines.json().flatten_event(true).boxed() } else { lines.boxed() };
    tracing_subscriber::registry().with(lines.with_filter(own(verbose.saturating_add(1)))).init();
}

/// Libraries' events are left out, as they may hold URLs and headers.
fn own(verbose: u8) -> Targets {
    Targets::new().with_target("tailrace", [Level::WARN, Level::INFO, Level::DEBUG][usize::from(verbose.min(2))])
}

struct Notes(Output);

impl<S: Subscriber> Layer<S> for Notes {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut words = Words::default();
        event.record(&mut words);
        match *event.metadata().level() {
            // The command reports its own failure, with the remedy.
            Level::ERROR => {}
            Level::WARN => self.0.note(format!("warning: {}{}", words.pipeline, words.message)),
            _ => self.0.note(words.pipeline + &words.message),
        }
    }
}

#[derive(Default)]
struct Words {
    pipeline: String,
    message: String,
}

impl Visit for Words {
    fn record_str(&mut self, field: &Field, value: &str) {
        if field.name() == "pipeline" {
            self.pipeline = format!("{value}: ");
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        if field.name() == "message" {
            self.message = format!("{value:?}");
        }
    }
}
