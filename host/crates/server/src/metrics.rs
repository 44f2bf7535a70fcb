//! Prometheus metrics. They come from the store, so they count the runs of every process and survive a restart.

use jiff::Timestamp;
use tailrace_engine::View;
use tailrace_engine::config::Pipeline;
use tailrace_model::Standing;

type Reading = fn(&Pipeline, &Standing, Timestamp) -> Option<u64>;

/// The name, help text and value of each metric that a pipeline has. A name that ends in `_total` is a counter's.
const METRICS: [(&str, &str, Reading); 12] = [
    ("runs_succeeded_total", "Runs that ended with no error.", |_, it, _| Some(it.totals.succeeded)),
    ("runs_failed_total", "Runs that ended with an error.", |_, it, _| Some(it.totals.failed)),
    ("rows_sent_total", "Rows sent to the destination.", |_, it, _| Some(it.totals.rows)),
    ("rows_set_aside_total", "Rows that could not be delivered.", |_, it, _| Some(it.totals.rejected)),
    ("sent_bytes_total", "Encoded bytes sent.", |_, it, _| Some(it.totals.bytes_sent)),
    ("billed_bytes_total", "Bytes that the warehouse billed.", |_, it, _| Some(it.totals.bytes_billed)),
    ("live", "1 unless paused or stopped.", |_, it, _| Some(it.is_live().into())),
    ("backfilling", "1 while a backfill is active.", |_, it, _| Some(it.active_backfill().is_some().into())),
    ("consecutive_failures", "Runs that have failed in a row.", |_, it, _| {
        Some(it.failure.as_ref().map_or(0, |failure| failure.count.into()))
    }),
    ("last_sync_timestamp_seconds", "When the last sync that caught up began.", |_, it, _| seconds(it.synced_at?)),
    ("next_run_timestamp_seconds", "When the next run is due.", |pipeline, it, now| {
        seconds(pipeline.schedule.due(it, now)?)
    }),
    ("overdue_seconds", "How long the oldest unserved trigger has waited.", |pipeline, it, now| {
        let unserved = pipeline.schedule.unserved(it, now).filter(|_| it.is_live())?;
        Some(now.duration_since(unserved).as_secs().try_into().unwrap_or(0))
    }),
];

fn seconds(time: Timestamp) -> Option<u64> {
    time.as_second().try_into().ok()
}

/// `standings` go with the view's pipelines, whose names need no escaping.
pub fn render(view: &View, standings: &[Standing], now: Timestamp) -> String {
    let heading = |name: &str, help: &str| {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        format!("# HELP tailrace_{name} {help}\n# TYPE tailrace_{name} {kind}\n")
    };
    let mut text = heading("config_valid", "0 while the config file can't be used, and the last good one runs.");
    text += &format!("tailrace_config_valid {}\n", u8::from(view.config_error.is_none()));
    for (name, help, read) in METRICS {
        text += &heading(name, help);
        for (pipeline, standing) in view.engine.config().pipelines.iter().zip(standings) {
            if let Some(value) = read(pipeline, standing, now) {
                text += &format!("tailrace_{name}{{pipeline=\"{}\"}} {value}\n", pipeline.name);
            }
        }
    }
    text
}
