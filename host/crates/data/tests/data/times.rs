//! The spellings of a time.

use tailrace_data::parse_time;
use tailrace_model::{DateOrder, Shape, TimeUnit};

use crate::project::Project;

/// The time that a text gives, or the reason that it gives none.
fn read(text: &str, set: impl FnOnce(&mut Shape)) -> String {
    let mut project = Project::with("a.csv", format!("event\ttime\ne1\t{text}\n"));
    set(&mut project.shape);
    let run = project.run();
    run.column("time").pop().unwrap_or_else(|| run.reason().into())
}

#[test]
fn usual_spellings_give_the_same_instant() {
    let spellings = [
        "2026-04-13T15:04:00Z",
        "2026-04-13 15:04:00",
        " 2026-04-13t15:04z ",
        "2026-04-13T20:34:00+05:30",
        "2026-04-13 10:04:00-0500",
        "2026-04-13 17:04:00+02",
        "2026-04-13 15:04:00,000 UTC",
        "2026-04-13T11:04:00-04:00[America/New_York]",
        "2026/4/13 15:04",
        "13.04.2026 15:04:00",
        "13/04/2026 15:04",
        "4/13/2026 3:04 PM",
        "April 13th, 2026 at 3:04\u{202f}pm",
        "13-Apr-26 15:04",
        "Mon, 13 Apr 2026 15:04:00 GMT",
        "20260413T150400Z",
        "20260413150400",
        "1776092640",
        "1776092640000",
        "1776092640000000",
        "1776092640.0009",
    ];
    for text in spellings {
        assert_eq!(read(text, |_| ()), "2026-04-13T15:04:00", "{text}");
    }
    assert_eq!(read("2026-04-13", |_| ()), "2026-04-13T00:00:00");
    assert_eq!(read("4/4/2026 12:30 AM", |_| ()), "2026-04-04T00:30:00");
}

#[test]
fn times_are_cut_to_milliseconds_and_never_rounded() {
    assert_eq!(read("2026-04-13T23:59:59.9999999Z", |_| ()), "2026-04-13T23:59:59.999");
    assert_eq!(read("1776092640.123999", |_| ()), "2026-04-13T15:04:00.123");
    let old = |shape: &mut Shape| shape.time_range.earliest = Some(jiff::Timestamp::MIN);
    assert_eq!(read("1969-12-31T23:59:59.9995Z", old), "1969-12-31T23:59:59.999");
}

#[test]
fn what_is_ambiguous_or_wrong_names_its_cause() {
    let cases = [
        ("01/02/2026", "`date_order`"),
        ("13/02/26", "`date_order`"),
        ("86400", "`time_unit`"),
        ("46125.5", "spreadsheet"),
        ("1.776E+12", "scientific"),
        ("2026-04-13 15:04:00 CST", "abbreviation"),
        ("2026-02-30", "exists"),
        ("2026-04-13 13:00 PM", "known form"),
        ("yesterday", "known form"),
        ("1999-01-01", "`earliest_time`"),
        ("2031-01-01", "`latest_time`"),
        (" ", "required"),
    ];
    for (text, cause) in cases {
        assert!(read(text, |_| ()).contains(cause), "{text}: {}", read(text, |_| ()));
    }
}

#[test]
fn settings_settle_what_is_ambiguous() {
    assert_eq!(read("01/02/2026", |shape| shape.date_order = Some(DateOrder::Dmy)), "2026-02-01T00:00:00");
    assert_eq!(read("1/2/26", |shape| shape.date_order = Some(DateOrder::Mdy)), "2026-01-02T00:00:00");
    assert!(read("13/02/2026", |shape| shape.date_order = Some(DateOrder::Mdy)).contains("`date_order`"));
    assert!(read("1776092640", |shape| shape.time_unit = Some(TimeUnit::Milliseconds)).contains("`earliest_time`"));
}

#[test]
fn text_with_no_zone_is_read_in_the_sources() {
    let in_new_york = |text| read(text, |shape| shape.timezone = Some("America/New_York".into()));
    assert_eq!(in_new_york("2026-04-13 11:04"), "2026-04-13T15:04:00");
    assert_eq!(in_new_york("2026-04-13T15:04:00Z"), "2026-04-13T15:04:00");
    assert!(in_new_york("2026-03-08 02:30").contains("never occurred"));
    assert!(in_new_york("2026-11-01 01:30").contains("twice"));
}

#[test]
fn one_time_is_parsed_by_the_same_rules() {
    assert_eq!(parse_time("2026-04-13", Some("Asia/Kolkata")).unwrap().to_string(), "2026-04-12T18:30:00Z");
    assert!(parse_time("01/02/2026", None).unwrap_err().message.contains("day or the month"));
    assert!(parse_time("2026-04-13", Some("Mars/Olympus")).is_err());
}
