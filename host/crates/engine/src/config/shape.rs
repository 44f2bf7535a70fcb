//! The settings of a pipeline that say how records become rows.

use serde::Deserialize;
use serde_json::Value;
use tailrace_model::{ColumnType, Error, EventFilter, Shape, TimeRange};

use super::section::{Section, texts};
use super::units;

/// The types that a preset's id column may take.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum IdType {
    Int64,
    String,
}

pub fn read<'a>(section: &mut Section<'a>, source: &mut Section<'a>, mut shape: Shape) -> Shape {
    if let Some(name) = section.text("table") {
        shape.table.name = name;
    }
    if let Some(IdType::String) = section.section("types").choice("ssid") {
        let ids = shape.table.columns.iter_mut().filter(|column| column.name == "ssid");
        ids.for_each(|column| column.kind = ColumnType::Text);
    }
    let columns = || shape.table.columns.iter().map(|column| column.name.as_str());
    shape.columns = section.text_map("columns", columns());
    shape.constants = section.text_map("constants", columns());
    if let Some(column) = shape.constants.keys().find(|&column| shape.columns.contains_key(column)) {
        let error = Error::config(format!("`{column}` is in both `columns` and `constants`"));
        section.report("constants", error.remedy("Keep one of the two."));
    }

    let every = |value: Value| if value == "*" { Ok(None) } else { texts(value).map(Some) };
    shape.properties.include = section.value("properties", every).flatten();
    shape.properties.exclude = section.texts("exclude_properties").unwrap_or_default();
    shape.properties.datetimes = section.value("datetime_properties", every).flatten();

    // These describe the source's text, so they may be written in its table too.
    let zone = |name: &str| units::timezone(name).map(|_| name.trim().to_owned());
    shape.null_values = either(section, source, "null_values", Section::texts).unwrap_or_default();
    shape.timezone = either(section, source, "timezone", |section, key| section.parsed(key, zone));
    shape.time_unit = either(section, source, "time_unit", Section::choice);
    shape.date_order = either(section, source, "date_order", Section::choice);

    if shape.table.partition_by.is_some() {
        shape.filter = filter(section);
        shape.time_range = time_range(section, shape.timezone.as_deref());
    }
    shape
}

fn either<'a, T>(
    pipeline: &mut Section<'a>,
    source: &mut Section<'a>,
    key: &str,
    read: impl Fn(&mut Section<'a>, &str) -> Option<T>,
) -> Option<T> {
    if pipeline.has(key) && source.has(key) {
        let error = Error::config(format!("`{key}` is set on both the pipeline and its source"));
        pipeline.report(key, error.remedy("Keep one of the two."));
    }
    read(pipeline, key).or(read(source, key))
}

fn filter(section: &mut Section) -> Option<EventFilter> {
    let refuse = |section: &Section, error| {
        section.report("include_events", error);
        None
    };
    match (section.texts("include_events").map(EventFilter::Include), section.texts("exclude_events")) {
        (Some(_), Some(_)) => refuse(
            section,
            Error::config("`include_events` and `exclude_events` can't both be set").remedy("Keep one of the two."),
        ),
        (Some(EventFilter::Include(names)), _) if names.is_empty() => refuse(
            section,
            Error::config("an empty `include_events` would pass over every event").remedy("Name some, or remove it."),
        ),
        (include, exclude) => include.or(exclude.map(EventFilter::Exclude)),
    }
}

fn time_range(section: &mut Section, timezone: Option<&str>) -> TimeRange {
    let time = |text: &str| tailrace_data::parse_time(text, timezone);
    let range =
        TimeRange { earliest: section.parsed("earliest_time", time), latest: section.parsed("latest_time", time) };
    if range.earliest.zip(range.latest).is_some_and(|(earliest, latest)| earliest >= latest) {
        section.report("latest_time", Error::config("`latest_time` must come after `earliest_time`"));
    }
    range
}
