//! Where windows end, and what they tell the sink.

use tailrace_data::{Output, Reader};
use tailrace_model::{Error, Scope};

use crate::project::{Project, events};

#[test]
fn blocks_are_handed_over_in_source_order() {
    let mut project = Project::with("a.ndjson", events(0..40_000) + "broken\n" + &events(40_000..50_000));
    (0..300).for_each(|number| project.write(&format!("b{number}.ndjson"), events([50_000 + number])));
    let run = project.run();
    assert_eq!((run.sent(), run.reject_lines(), run.windows.len()), (Vec::from_iter(0..50_300), vec![40_001], 1));
}

#[test]
fn a_window_holds_about_the_bytes_asked_for_and_a_new_run_resumes_after_it() {
    let mut project = Project::with("a.ndjson", events(0..1000));
    project.options.window_bytes = Some(10_000);
    let (first, rest) = (project.deliver(Scope::New, 2), project.run());
    assert_eq!([first.numbers(), rest.numbers()].concat(), Vec::from_iter(0..1000));
    assert!(first.windows.iter().all(|window| (10_000..10_100).contains(&window.bytes_read)));
    assert!(rest.windows.iter().all(|window| window.rows > 0));
}

#[test]
fn a_window_touches_no_more_days_than_allowed() {
    const DAY: i64 = 86_400_000_000;
    let line =
        |number: i64| format!("{{\"time\":{},\"event\":\"e{number}\"}}\n", 1_775_001_600 + number / 5000 * 86_400);
    let mut project = Project::with("a.ndjson", (0..50_000).map(line).collect::<String>() + "broken\n");
    project.options.max_partitions = Some(4);
    let (first, rest) = (project.deliver(Scope::New, 1), project.run());
    assert_eq!(([first.sent(), rest.sent()].concat(), rest.reject_lines()), (Vec::from_iter(0..50_000), vec![50_001]));
    let days = first.windows.iter().chain(&rest.windows).map(|window| window.span.unwrap());
    assert_eq!(days.map(|span| (span.end - span.start) / DAY + 1).collect::<Vec<_>>(), [4, 4, 2]);
}

#[test]
fn progress_rises_to_the_stored_bytes() {
    let project = Project::with("a.ndjson", events(0..40_000));
    project.write("b.ndjson.gz", crate::project::gzip(events([1])));
    let survey = project.survey(Scope::New);
    let mut reader = Reader::new(survey, &project.shape, project.options).unwrap();
    let (total, mut seen) = (reader.stored_bytes(), Vec::new());
    let mut sink = |output| {
        if let Output::Progress { stored_bytes, .. } = output {
            seen.push(stored_bytes);
        }
        Ok(())
    };
    reader.window(&mut sink).unwrap();
    assert!(seen.len() > 1 && seen.is_sorted() && seen.last() == Some(&total), "{seen:?}");
}

#[test]
fn a_sinks_error_ends_the_read_for_good() {
    let project = Project::with("a.ndjson", events(0..40_000));
    let mut reader = Reader::new(project.survey(Scope::New), &project.shape, project.options).unwrap();
    let mut calls = 0;
    let mut sink = |_| {
        calls += 1;
        Err(Error::system("full"))
    };
    assert_eq!(reader.window(&mut sink).unwrap_err().message, "full");
    assert!(reader.window(&mut sink).is_err() && calls == 1);
}
