//! From fields to columns: mapping, constants, properties, the filter, and the preview of it all.

use serde_json::json;
use tailrace_data::{Reader, preview};
use tailrace_model::{ColumnType, EventFilter, Scope, Shape, WriteMode};

use crate::project::{Project, event_with, events, run_on};

fn mapped() -> Project {
    let line = r#"{"at":1776092640,"event":"own","page":{"name":"e1","user.id":7},"plan":null,"secret":"x"}"#;
    let mut project = Project::with("a.ndjson", format!("{line}\nbroken\n"));
    let columns = [("time", "at"), ("event", "page.name"), ("ssid", "page.user.id"), ("trace_id", "at")];
    project.shape.columns = columns.map(|(column, field)| (column.into(), field.into())).into();
    project.shape.constants.insert("anon_id".into(), "web".into());
    project.shape.properties.exclude.insert("secret".into());
    project
}

#[test]
fn columns_take_fields_paths_and_constants_and_the_rest_are_properties() {
    let expected = json!({
        "time": "2026-04-13T15:04:00", "event": "e1", "ssid": 7, "trace_id": "1776092640", "anon_id": "web",
        "distinct_id": null, "login_id": null, "user_properties": null, "received_at": "2026-05-01T00:00:00",
        "properties": r#"{"event":"own","page":{"name":"e1","user.id":7},"plan":null}"#,
    });
    assert_eq!(json!(mapped().run().rows), json!([expected]));
}

#[test]
fn the_preview_shows_where_each_field_goes() {
    let project = mapped();
    let preview = preview(&project.input(), &project.shape, 5, project.options.now).unwrap();
    let targets: Vec<_> = preview.fields.iter().map(|field| (field.field.as_str(), field.target.as_deref())).collect();
    let expected = [
        ("at", Some("time, trace_id")),
        ("event", Some("properties.event")),
        ("page", Some("properties.page")),
        ("page.user.id", Some("ssid")),
        ("page.name", Some("event")),
        ("plan", Some("properties.plan")),
        ("secret", None),
    ];
    assert_eq!(targets, expected);
    assert_eq!(
        (&preview.rows[0][0], &preview.rows[0][7]["page"]["name"]),
        (&json!("2026-04-13 15:04:00.000"), &json!("e1"))
    );
    assert_eq!((preview.files, preview.rejects.len()), (vec!["a.ndjson".into()], 1));
}

#[test]
fn the_preview_stops_at_the_rows_asked_for() {
    let project = Project::with("a.ndjson", events(0..10) + "broken\n");
    let preview = preview(&project.input(), &project.shape, 3, project.options.now).unwrap();
    assert_eq!((preview.rows.len(), preview.rejects.len()), (3, 0));
}

#[test]
fn an_exact_name_beats_one_that_differs_in_case() {
    let run = run_on("a.ndjson", event_with(r#""Event":"other","distinctId":"d""#));
    assert_eq!(
        [run.column("event"), run.column("distinct_id"), run.column("properties")].concat(),
        ["e1", "d", r#"{"Event":"other"}"#]
    );
}

#[test]
fn fields_join_the_properties_that_a_row_has() {
    let mut project = Project::with(
        "a.ndjson",
        event_with(r#""properties":{"a":1,"x":2},"a":3,"b":4,"c":5,"user_properties":{"x":{"x":1}}"#),
    );
    project.shape.properties.include = Some(["a".into(), "b".into()].into());
    project.shape.properties.exclude.insert("x".into());
    let run = project.run();
    assert_eq!([run.column("properties"), run.column("user_properties")].concat(), [r#"{"a":1,"b":4}"#, "{}"]);
    assert_eq!(run.tally.changes.duplicate_keys, 1);
    assert!(run_on("a.ndjson", event_with(r#""properties":[1],"b":4"#)).reason().contains("not an object"));
}

#[test]
fn null_values_mean_null_only_as_a_whole_value() {
    let mut project = Project::with("a.csv", "time,event,ssid,a,b\n2026-04-01,e1,NA,NA,NAB\n");
    project.shape.null_values = vec!["NA".into()];
    let run = project.run();
    assert_eq!([run.column("ssid"), run.column("properties")].concat(), ["NULL", r#"{"b":"NAB"}"#]);
}

#[test]
fn the_filter_leaves_rows_out_before_they_are_judged() {
    let filters = [EventFilter::Include(["e2".into()].into()), EventFilter::Exclude(["e1".into(), "e3".into()].into())];
    for filter in filters {
        let mut project =
            Project::with("a.ndjson", event_with("\"ssid\":\"bad\"") + &events(2..4) + "{\"time\":1776092640}\n");
        project.shape.filter = Some(filter);
        let run = project.run();
        assert_eq!((run.sent(), run.tally.filtered, run.reject_lines()), (vec![2], 2, vec![4]));
    }
}

#[test]
fn a_missing_field_names_those_that_there_are() {
    let run = run_on("a.csv", "when;what\n2026-04-01;1,5\n");
    assert!(run.reason().contains("(it has when, what)") && run.reason().contains("columns = { time ="), "{run:?}");
}

#[test]
fn an_id_that_is_no_integer_needs_a_text_column() {
    for ssid in ["0f8fad5b-d9cb", "007", "9223372036854775808"] {
        let mut project = Project::with("a.csv", format!("ssid,login_id\n{ssid},a\n"));
        project.shape = Shape::users();
        assert!(project.run().reason().contains("types = { ssid = \"string\" }"));
        project.shape.table.columns[0].kind = ColumnType::Text;
        project.cursor.0.clear();
        assert_eq!(project.run().column("ssid"), [ssid]);
    }
}

#[test]
fn ranked_rows_carry_the_cut_version_and_their_order() {
    let mut project = Project::with("1.ndjson", "{\"ssid\":1,\"updated_at\":\"2026-04-01T00:00:00.001234567Z\"}\n");
    project.write("2.ndjson", "{\"ssid\":1,\"created_at\":\"9999-12-31 23:59:59\"}\n");
    (project.shape, project.options.mode) = (Shape::users(), WriteMode::Merge);
    let run = project.run();
    assert_eq!([run.column("_tailrace_version"), run.column("_tailrace_order")], [["234567", "0"], ["0", "1"]]);
    assert_eq!(run.column("created_at"), ["NULL", "9999-12-31T23:59:59"]);
    assert_eq!(run.tally.span.unwrap().start, 1_775_001_600_001_000);
}

#[test]
fn a_mapping_to_no_column_is_refused() {
    let mut project = Project::new();
    project.shape.columns.insert("evnt".into(), "name".into());
    let error = Reader::new(project.survey(Scope::New), &project.shape, project.options).err().unwrap();
    assert!(error.remedy.contains("`event`"));
}
