//! A `[pipelines.NAME]` table.

use std::path::Path;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use tailrace_model::{Error, Result, Shape, WriteMode};

use super::section::Section;
use super::source::{Context, Source};
use super::{shape, units};
use crate::Schedule;

/// One source, delivered to one table.
#[derive(Clone, PartialEq, Serialize)]
pub struct Pipeline {
    /// Its name.
    pub name: String,
    /// Where its rows come from.
    pub source: Source,
    /// The connection that they go to.
    pub destination: String,
    /// How they change the table.
    pub mode: WriteMode,
    /// How records become rows, and the table that takes them.
    pub shape: Shape,
    /// Where incremental sync begins.
    pub start: Start,
    /// When a scheduler runs it. No window depends on that.
    #[serde(skip)]
    pub schedule: Schedule,
}

/// Where incremental sync begins. What comes before is left to backfill.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Start {
    /// Before every row.
    Beginning,
    /// At the pipeline's creation.
    Now,
    /// At this time.
    At(Timestamp),
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Events,
    Users,
}

impl Pipeline {
    /// The connections that a run uses.
    pub fn connections(&self) -> impl Iterator<Item = &str> {
        self.source.connection().into_iter().chain([self.destination.as_str()])
    }

    pub(super) fn read(
        name: String,
        mut section: Section,
        base: &Path,
        zone: &TimeZone,
        connections: &[String],
    ) -> Option<Self> {
        let kind = section.require("kind", "\"events\"").choice("kind");
        let (preset, mode) = match kind {
            Some(Kind::Users) => (Shape::users(), WriteMode::Merge),
            _ => (Shape::events(), WriteMode::Append),
        };
        let destination = section.require("destination", "\"CONNECTION\"").name_among("destination", connections);
        let has_source = section.require("source", "{ files = \"data/*.ndjson\" }").has_table("source");
        let context = Context { base, connections, mode, extras_declared: section.has("properties") };
        let mut source_section = section.section("source");
        let source = has_source.then(|| Source::read(&mut source_section, &context)).flatten();
        let shape = shape::read(&mut section, &mut source_section, preset);
        let usual_start = if matches!(source, Some(Source::Database { .. })) { Start::Now } else { Start::Beginning };
        let start = section.parsed("start", |text| start(text, zone)).unwrap_or(usual_start);
        let schedule = schedule(&mut section, zone).unwrap_or_default();
        kind?;
        Some(Self { name, source: source?, destination: destination?, mode, shape, start, schedule })
    }
}

fn start(text: &str, zone: &TimeZone) -> Result<Start> {
    match text.trim().to_lowercase().as_str() {
        "now" => Ok(Start::Now),
        "beginning" => Ok(Start::Beginning),
        _ => tailrace_data::parse_time(text, zone.iana_name())
            .map(Start::At)
            .map_err(|error| error.remedy("Write \"now\", \"beginning\", or a time such as \"2026-04-01T00:00:00Z\".")),
    }
}

fn schedule(pipeline: &mut Section, usual_zone: &TimeZone) -> Option<Schedule> {
    let declared = pipeline.has_table("schedule");
    let mut section = pipeline.section("schedule");
    let forms = ["every", "at", "cron"].into_iter().filter(|form| section.has(form)).count();
    if declared && (forms != 1 || (section.has("every") && section.has("timezone"))) {
        let error =
            Error::config("`schedule` takes one of `every`, `at` and `cron`, and a `timezone` only with the last two");
        pipeline.report(
            "schedule",
            error.remedy("Write { every = \"1h\" }, { at = \"02:00\" } or { cron = \"0 2 * * *\" }."),
        );
    }
    let zone = section.parsed("timezone", units::timezone).unwrap_or_else(|| usual_zone.clone());
    let every = section.parsed("every", |text| Schedule::every(units::duration(text)?));
    let daily = section.parsed("at", |text| Schedule::daily(text, zone.clone()));
    section.parsed("cron", |text| Schedule::cron(text, zone)).or(daily).or(every)
}
