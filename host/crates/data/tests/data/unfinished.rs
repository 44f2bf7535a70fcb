//! Files that are still being written, or were left cut short.

use jiff::SignedDuration;
use tailrace_model::Scope;

use crate::project::{HEADER, NONE, Project, csv_rows, events, gzip, run_on};

const AN_HOUR: SignedDuration = SignedDuration::from_hours(1);
const A_MINUTE: SignedDuration = SignedDuration::from_mins(1);

fn recent(name: &str, content: impl AsRef<[u8]>) -> Project {
    let mut project = Project::with(name, content);
    project.quiet = A_MINUTE;
    project
}

#[test]
fn half_a_json_line_waits_for_its_other_half() {
    let line = events([2]);
    let mut project = recent("a.ndjson", events([1]) + &line[..20]);
    let run = project.run();
    assert!(run.numbers() == [1] && run.has_notice("waits"));
    project.append("a.ndjson", &line[20..30]);
    assert!(project.survey(Scope::New).is_empty() && project.run().has_notice("waits"));
    project.append("a.ndjson", line[30..].trim());
    assert_eq!(project.run().numbers(), [2], "a whole object needs no line end");
    project.append("a.ndjson", "\n");
    assert!(project.survey(Scope::New).is_empty());
}

#[test]
fn half_a_json_line_is_set_aside_once_after_a_long_quiet() {
    let mut project = recent("a.ndjson", events([1]) + "{\"time\":");
    project.run();
    project.quiet = AN_HOUR;
    assert_eq!(project.run().reject_lines(), [2]);
    assert_eq!(project.run().numbers(), NONE);
}

#[test]
fn a_csv_row_with_no_line_end_waits_a_moment() {
    let mut project = recent("a.csv", HEADER.to_owned() + csv_rows(1..3).trim());
    let modified = project.path("a.csv").metadata().unwrap().modified().unwrap();
    let just_then = jiff::Timestamp::try_from(modified).unwrap();
    let survey = project.input().survey(&project.cursor, Scope::New, just_then).unwrap();
    let mut reader = tailrace_data::Reader::new(survey, &project.shape, project.options).unwrap();
    let (_, end) = crate::project::window(&mut reader, &mut Vec::new());
    assert_eq!(end.tally.rows, 1);
    project.cursor.apply(&end.advance);
    assert_eq!(project.run().numbers(), [2]);
}

#[test]
fn it_waits_long_in_a_file_that_grows_or_ends_on_a_page() {
    let mut growing = recent("a.csv", HEADER.to_owned() + &csv_rows([1]));
    growing.run();
    growing.append("a.csv", csv_rows([2]).trim());
    let text = HEADER.to_owned() + csv_rows([2]).trim();
    let paged = recent("a.csv", "\n".repeat(4096 - text.len()) + &text);
    for mut project in [growing, paged] {
        assert_eq!(project.run().numbers(), NONE);
        assert!(project.run().has_notice("waits"));
        project.quiet = AN_HOUR;
        assert_eq!(project.run().numbers(), [2]);
    }
}

#[test]
fn a_cut_file_waits_then_is_reported_and_lands_once_when_whole() {
    for rows in [3, 30_000] {
        let text = events(0..rows);
        let array = format!("[{}]", text.trim().replace('\n', ","));
        let zstd = zstd::encode_all(text.as_bytes(), 1).unwrap();
        for (name, whole) in [("a.json.gz", gzip(&text)), ("a.json.zst", zstd), ("a.json", array.into_bytes())] {
            let mut project = recent(name, &whole[..whole.len() * 2 / 3]);
            let first = project.run();
            assert!(first.has_notice("waits"), "{name}");
            project.quiet = AN_HOUR;
            assert!(project.run().fault().contains("cut short"), "{name}");
            assert!(project.survey(Scope::New).is_empty() && project.run().fault().contains("cut short"), "{name}");
            project.write(name, whole);
            assert_eq!([first.numbers(), project.run().numbers()].concat(), Vec::from_iter(0..rows), "{name}");
        }
    }
}

#[test]
fn an_unfinished_compression_of_a_known_file_sends_nothing() {
    for delivered_first in [true, false] {
        let mut project = recent("a.ndjson", events(0..5000));
        let mut sent = if delivered_first { project.run().numbers() } else { Vec::new() };
        let packed = gzip(events(0..5000));
        project.write("a.ndjson.gz", &packed[..packed.len() * 2 / 3]);
        sent.extend(project.run().numbers());
        project.compress("a.ndjson");
        sent.extend(project.run().numbers());
        assert_eq!(sent, Vec::from_iter(0..5000));
    }
}

#[test]
fn members_added_to_a_gzip_file_are_its_tail() {
    let mut project = Project::with("a.ndjson.gz", [gzip(events([1])), gzip(events([2]))].concat());
    assert_eq!(project.run().numbers(), [1, 2]);
    project.append("a.ndjson.gz", gzip(events([3])));
    assert_eq!(project.run().numbers(), [3]);
}

#[test]
fn a_file_replaced_after_the_survey_is_left_for_the_next() {
    let mut project = Project::with("a.ndjson", events([1]));
    project.run();
    project.append("a.ndjson", events(2..200));
    let survey = project.survey(Scope::New);
    project.write("a.ndjson", events(500..900));
    let mut reader = tailrace_data::Reader::new(survey, &project.shape, project.options).unwrap();
    let (_, end) = crate::project::window(&mut reader, &mut Vec::new());
    assert!(end.tally.rows == 0 && end.advance.0.is_empty() && end.notices.len() == 1);
}

#[test]
fn empty_files_give_nothing_and_foreign_ones_say_what_they_are() {
    for name in ["a.csv", "a.json", "a.parquet", "a.csv.gz"] {
        assert!(Project::with(name, "").survey(Scope::New).is_empty());
        assert_eq!(run_on(name, "").numbers(), NONE);
    }
    assert!(run_on("a.csv", HEADER).has_notice("no rows"));
    assert!(run_on("a.csv", b"PK\x03\x04\n1\n2").fault().contains("spreadsheet"));
    assert!(run_on("a.csv.gz", b"\x1f\x8bnot gzip at all").fault().contains("can't be read"));
    assert!(run_on("a.parquet", events([1])).fault().contains("not Parquet"));
}
