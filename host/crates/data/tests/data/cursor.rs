//! Which files are read, and which parts of them, as they are added, grown, moved and rewritten.

use std::time::{Duration, SystemTime};

use jiff::SignedDuration;
use tailrace_model::{ErrorKind, FileFormat, Rewritten, Scope};

use crate::project::{HEADER, NONE, Project, csv_rows, events, gzip};

fn delivered(name: &str, content: impl AsRef<[u8]>) -> Project {
    let mut project = Project::with(name, content);
    assert!(!project.run().numbers().is_empty());
    project
}

fn set_modified(project: &Project, name: &str, time: SystemTime) {
    std::fs::File::options().write(true).open(project.path(name)).unwrap().set_modified(time).unwrap();
}

#[test]
fn a_folder_gives_its_data_files_in_natural_order() {
    let mut project = Project::new();
    let names = ["1.ndjson", "2.JSONL", "10.json", "sub/1.ndjson"];
    let ignored = [".x.ndjson", "a.ndjson.tmp", "a.ndjson.part", "~$a.csv", "README.md", ".git/a.json", "_SUCCESS"];
    (1..).zip(names.iter().chain(&ignored)).for_each(|(number, name)| project.write(name, events([number])));
    assert_eq!(project.survey(Scope::New).matched_files(), Some(4));
    assert_eq!(project.run().numbers(), [1, 2, 3, 4]);
}

#[test]
fn patterns_choose_files() {
    let cases: [(&str, &[u32]); 7] = [
        ("d/a.ndjson", &[1]),
        ("./d/*.ndjson", &[1]),
        ("d/**/*.ndjson", &[1, 3]),
        ("*/s/?.ndjson", &[3]),
        ("d/", &[1, 3]),
        ("d/b[1].log", &[2]),
        ("d/nothing*", &[]),
    ];
    for (pattern, expected) in cases {
        let mut project = Project::new();
        for (number, name) in (1..).zip(["d/a.ndjson", "d/b[1].log", "d/s/c.ndjson"]) {
            project.write(name, events([number]));
        }
        project.files.pattern = pattern.into();
        assert_eq!(project.run().numbers(), expected, "{pattern}");
    }
}

#[test]
fn a_format_admits_names_that_do_not_tell_theirs() {
    let mut project = Project::with("part-0001", events([1]));
    project.write("README.md", "hello");
    assert_eq!(project.survey(Scope::New).matched_files(), Some(0));
    project.files.format = Some(FileFormat::Json);
    assert_eq!(project.run().numbers(), [1]);
}

#[test]
fn an_unchanged_source_has_nothing_to_read_or_store() {
    let project = delivered("a.ndjson", events(1..4));
    let survey = project.survey(Scope::New);
    assert!(survey.is_empty() && survey.upkeep().0.is_empty() && survey.notices().is_empty());
}

#[test]
fn a_grown_file_sends_its_tail_with_true_line_numbers() {
    let mut project = delivered("a.csv", HEADER.to_owned() + &csv_rows(1..3));
    project.append("a.csv", csv_rows([3]) + "junk,e4\n");
    let run = project.run();
    assert_eq!((run.sent(), run.reject_lines()), (vec![3], vec![5]));
    assert_eq!(project.run().numbers(), NONE);
}

#[test]
fn an_array_that_gains_elements_sends_only_them() {
    let array = |last| format!("[\n{}\n]\n", events(1..=last).trim().replace('\n', ",\n"));
    let mut project = delivered("a.json", array(2));
    project.write("a.json", array(4));
    assert_eq!(project.run().numbers(), [3, 4]);
}

#[test]
fn a_late_file_is_picked_up() {
    let mut project = delivered("2026-04-02.ndjson", events([2]));
    project.write("2026-04-01.ndjson", events([1]));
    set_modified(&project, "2026-04-01.ndjson", SystemTime::UNIX_EPOCH);
    assert_eq!(project.run().numbers(), [1]);
}

#[test]
fn renamed_copied_and_compressed_files_are_not_sent_again() {
    let mut project = delivered("a.ndjson", events(1..2000));
    project.rename("a.ndjson", "b.ndjson");
    assert!(project.survey(Scope::New).is_empty());
    project.run();
    assert_eq!(project.cursor.0.len(), 1, "the old name's mark is released");
    project.write("c.ndjson.zst", zstd::encode_all(&project.read("b.ndjson")[..], 1).unwrap());
    project.compress("b.ndjson");
    assert!(project.survey(Scope::New).is_empty());
}

#[test]
fn a_file_that_comes_back_is_still_known() {
    let mut project = delivered("a.ndjson", events(1..3));
    project.remove("a.ndjson");
    project.run();
    project.write("b.ndjson", events(1..4));
    assert_eq!(project.run().numbers(), [3]);
}

#[test]
fn copies_that_arrive_together_are_sent_once() {
    let mut project = Project::with("a.ndjson", events(1..3));
    project.write("b.ndjson.gz", gzip(events(1..3)));
    assert_eq!(project.run().numbers(), [1, 2]);
    project.remove("a.ndjson");
    assert!(project.survey(Scope::New).is_empty());
}

#[test]
fn different_files_that_start_alike_both_land_whole() {
    let file = |numbers: &[u32]| HEADER.to_owned() + &csv_rows(numbers.iter().copied());
    let mut project = Project::with("a.csv", file(&[1]));
    project.write("b.csv", file(&[1, 2]));
    project.write("c.csv", file(&[]));
    assert_eq!(project.run().numbers(), [1, 1, 2]);
    project.write("d.csv", file(&[1, 3]));
    project.write("e.csv", file(&[11]));
    let run = project.run();
    assert_eq!(run.numbers(), [1, 3, 11]);
    assert!(run.has_notice("d.csv: it begins as a.csv does"), "{run:?}");
}

#[test]
fn a_rotated_log_is_followed_outside_the_pattern() {
    for pattern in ["events.ndjson", "*.ndjson", "."] {
        let mut project = Project::with("events.ndjson", events([1]));
        project.files.pattern = pattern.into();
        project.run();
        project.append("events.ndjson", events([2]));
        project.rename("events.ndjson", "events.ndjson.2");
        project.compress("events.ndjson.2");
        project.write("events.ndjson.1", events([3]));
        project.write("events.ndjson", events([4]));
        let mut numbers = project.run().numbers();
        numbers.sort_unstable();
        assert_eq!(numbers, [2, 3, 4], "{pattern}");
        assert_eq!(project.run().numbers(), NONE);
    }
}

#[test]
fn archives_from_before_the_first_run_stay_outside_the_pattern() {
    let mut project = Project::with("events.ndjson", events([2]));
    project.write("events.ndjson.1", events([1]));
    set_modified(&project, "events.ndjson.1", SystemTime::now() - Duration::from_secs(3600));
    project.files.pattern = "events.ndjson".into();
    assert_eq!(project.run().numbers(), [2]);
    assert_eq!(project.run().numbers(), NONE);
}

#[test]
fn a_run_between_copy_and_truncate_doubles_nothing() {
    let mut project = delivered("events.ndjson", events([1]));
    project.append("events.ndjson", events([2]));
    project.write("events.ndjson.1", project.read("events.ndjson"));
    project.append("events.ndjson", events([3]));
    assert_eq!(project.run().numbers(), [2, 3]);
    project.write("events.ndjson", events([4]));
    assert_eq!(project.run().numbers(), [4]);
}

#[test]
fn a_rewritten_or_truncated_file_is_held_while_others_flow() {
    for rewrite in [events([1, 9, 3]), events([1]), String::new()] {
        let mut project = delivered("a.ndjson", events(1..4));
        project.write("a.ndjson", rewrite);
        project.write("b.ndjson", events([5]));
        let run = project.run();
        assert_eq!((run.sent(), run.held[0].kind), (vec![5], ErrorKind::Held));
        assert!(run.fault().starts_with("a.ndjson") && run.fault().contains("--resend"));
        assert_eq!(project.run().held.len(), 1, "it is reported until it is dealt with");
    }
}

#[test]
fn an_edit_beside_a_backup_is_no_rotation() {
    let mut project = delivered("a.ndjson", events(1..9));
    project.write("backup.ndjson", project.read("a.ndjson"));
    project.write("a.ndjson", events((1..8).chain([9])));
    let run = project.run();
    assert_eq!((run.sent().len(), run.held.len()), (0, 1));
}

#[test]
fn an_edit_that_keeps_size_and_time_is_noticed() {
    let mut project = Project::with("a.ndjson", events([1]));
    project.quiet = SignedDuration::ZERO;
    let modified = project.path("a.ndjson").metadata().unwrap().modified().unwrap();
    project.run();
    project.write("a.ndjson", events([2]));
    set_modified(&project, "a.ndjson", modified);
    assert_eq!(project.run().held.len(), 1);
}

#[test]
fn a_last_csv_row_that_goes_on_is_a_rewrite() {
    let mut project = delivered("a.csv", HEADER.to_owned() + csv_rows([1]).trim());
    project.append("a.csv", "2\n");
    assert_eq!(project.run().held.len(), 1);
}

#[test]
fn a_rewritten_file_is_sent_whole_where_the_source_says_so() {
    let mut project = delivered("a.ndjson", events(1..3));
    project.files.rewritten = Rewritten::Send;
    for numbers in [[1, 3], [1, 2]] {
        project.write("a.ndjson", events(numbers));
        assert_eq!(project.run().numbers(), numbers);
        assert_eq!(project.run().numbers(), NONE);
    }
}

#[test]
fn reading_all_gives_each_row_once_and_settles_rewrites() {
    let mut project = delivered("a.ndjson", events(1..3));
    project.write("a-backup.ndjson", events(1..3));
    project.write("b.ndjson", events([4]));
    project.run();
    project.append("a.ndjson", events([3]));
    project.write("b.ndjson", events([5]));
    project.write("c.ndjson", events([6]));
    project.write("d.ndjson", events([6]));
    assert_eq!(project.deliver(Scope::All, usize::MAX).numbers(), [1, 2, 3, 5, 6]);
    assert_eq!(project.run().numbers(), NONE);
}

#[test]
fn reading_all_never_takes_the_cursor_back() {
    let mut project = delivered("a.ndjson", events(1..9));
    project.options.window_bytes = Some(1);
    project.deliver(Scope::All, 2);
    assert_eq!(project.run().numbers(), NONE);
    project.write("a.ndjson", events(2..9));
    project.deliver(Scope::All, 2);
    assert_eq!(project.run().held.len(), 1);
}

#[test]
fn a_mark_of_an_unknown_version_stops_the_survey() {
    let mut project = delivered("a.ndjson", events([1]));
    project.cursor.0.values_mut().for_each(|mark| mark.replace_range(..1, "2"));
    assert!(project.input().survey(&project.cursor, Scope::New, project.options.now).is_err());
}
