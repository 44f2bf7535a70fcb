//! JSON files in their several layouts, and the rules for values in JSON columns.

use tailrace_model::Changes;

use crate::project::{Project, event_with, events, run_on};

/// What is stored for a `properties` value, which must be the same whether it arrives as JSON or as text.
#[track_caller]
fn stored(properties: &str) -> (String, Changes) {
    let [native, text] = [properties.to_owned(), serde_json::to_string(properties).unwrap()].map(|value| {
        let run = run_on("a.ndjson", event_with(&format!("\"properties\":{value}")));
        (run.column("properties").concat(), run.tally.changes)
    });
    assert_eq!(native, text);
    native
}

fn pretty(number: u32) -> String {
    format!(
        "  {{\n    \"time\": \"2026-04-01T10:00:00Z\",\n    \"event\": \"e{number}\",\n    \
         \"a\": [\n      {{}}\n    ]\n  }}"
    )
}

#[test]
fn every_layout_gives_the_same_rows() {
    let lines = events(1..4);
    let layouts = [
        lines.replace('\n', "\r\n"),
        lines.replace('\n', "\r"),
        lines.replace('\n', "\n\n  \n"),
        lines.replace('\n', ",\n"),
        lines.replace('\n', ""),
        lines.replace('{', "\u{feff}{"),
        format!("[{}]", lines.trim().replace('\n', ",")),
        lines.replace('{', "[{").replace('}', "}]"),
        format!("[\n{},\n{},\n{}\n]\n", pretty(1), pretty(2), pretty(3)),
        [1, 2, 3].map(pretty).join("\n"),
    ];
    for layout in layouts {
        assert_eq!(run_on("a.json", &layout).numbers(), [1, 2, 3], "{layout}");
    }
}

#[test]
fn a_broken_line_is_set_aside_with_its_place_and_text() {
    for broken in ["{\"time\":", "{\"a\":\"open", "[1,2]", "junk", "{\"a\":1}}", "{\"a\":01}"] {
        for (text, line) in
            [(format!("{broken}\n{}", events(1..3)), 1), (format!("{}{broken}\n{}", events([1]), events([2])), 2)]
        {
            let run = run_on("a.ndjson", text);
            assert_eq!((run.sent(), run.reject_lines()), (vec![1, 2], vec![line]), "{broken}");
            assert_eq!((run.rejects[0].file.as_str(), &run.rejects[0].text[..]), ("a.ndjson", broken.as_bytes()));
        }
    }
}

#[test]
fn a_broken_element_does_not_take_the_next_with_it() {
    for broken in [pretty(2).replace("\"e2\"", "\"e2"), pretty(2).replace("\n  }", ""), pretty(2).replace(':', "=")] {
        let run = run_on("a.json", format!("[\n{},\n{broken},\n{}\n]", pretty(1), pretty(3)));
        assert_eq!((run.sent(), run.reject_lines()), (vec![1, 3], vec![9]), "{broken}");
    }
    let run = run_on("a.json", format!("[{},{{\"a\":oops}},7,{}]", events([1]).trim(), events([3]).trim()));
    assert_eq!((run.sent(), run.rejects.len()), (vec![1, 3], 2));
}

#[test]
fn instants_become_utc_wall_clock_text_at_any_depth() {
    let (text, changes) =
        stored(r#"{"a": {"b": ["2026-04-01T01:02:03.9999+02:00", "2026-04-01 01:02:03\u002B00:00"]}}"#);
    assert_eq!(text, r#"{"a":{"b":["2026-03-31 23:02:03.999","2026-04-01 01:02:03.000"]}}"#);
    assert_eq!(changes, Changes::default());
    let others = r#"["2026-04-01T01:02:03","2026-02-30T01:02:03Z","2026-04-01T01:02:03Z!",{"2026-04-01T01:02:03Z":1}]"#;
    assert_eq!(stored(others).0, others);
}

#[test]
fn datetime_properties_limits_that_to_the_keys_named() {
    let at = "\"2026-04-01T01:02:03Z\"";
    let mut project = Project::with(
        "a.ndjson",
        event_with(&format!(r#""properties":{{"a":{at},"n":{{"b":[{at}]}}}},"b":{at},"c":{at}"#)),
    );
    project.shape.properties.datetimes = Some(["b".into()].into());
    let wall = "\"2026-04-01 01:02:03.000\"";
    assert_eq!(
        project.run().column("properties"),
        [format!(r#"{{"a":{at},"n":{{"b":[{wall}]}},"b":{wall},"c":{at}}}"#)]
    );
}

#[test]
fn numbers_keep_every_digit() {
    let kept =
        "[67.174118,9007199254740993,18446744073709551615,-9223372036854775808,0.30000000000000004,1.50,1e300,0e9]";
    assert_eq!(stored(kept), (kept.into(), Changes::default()));
    let wide = [
        "18446744073709551617",
        "-9223372036854775809",
        "0.12345678901234567890",
        "1e999",
        "1e-999",
        "NaN",
        "-Infinity",
    ];
    let (text, changes) = stored(&format!("[{}]", wide.join(",")));
    assert_eq!((text, changes.wide_numbers), (serde_json::to_string(&wide).unwrap(), 7));
}

#[test]
fn half_a_surrogate_pair_alone_is_replaced() {
    let (text, changes) = stored(r#"{"t":"hi \ud83d","\udc00":"\ud83d\ud83c\udf81"}"#);
    assert_eq!((text.as_str(), changes.broken_surrogates), (r#"{"t":"hi �","�":"�\ud83c\udf81"}"#, 3));
    let run = run_on("a.ndjson", event_with(r#""distinct_id":"\ud83d \ud83c\udf81""#));
    assert_eq!((run.column("distinct_id"), run.tally.changes.broken_surrogates), (vec!["� 🎁".into()], 1));
}

#[test]
fn the_last_of_duplicate_keys_wins() {
    let (text, changes) = stored(r#"{"a":{"x":1e999,"x":2},"b":{"y":1, "y":2},"\u0061":3}"#);
    assert_eq!(text, r#"{"b":{"y":2},"\u0061":3}"#);
    assert_eq!(changes, Changes { duplicate_keys: 2, ..Changes::default() });
    let run = run_on("a.ndjson", event_with(r#""event":"e2""#));
    assert_eq!((run.numbers(), run.tally.changes.duplicate_keys), (vec![2], 1));
}

#[test]
fn no_value_is_sql_null_and_bad_text_is_set_aside() {
    let lines =
        ["\"ssid\":1", "\"properties\":null", "\"properties\":\"\"", "\"properties\":\"null\"", "\"properties\":{}"];
    assert_eq!(
        run_on("a.ndjson", lines.map(event_with).concat()).column("properties"),
        ["NULL", "NULL", "NULL", "NULL", "{}"]
    );
    assert!(run_on("a.ndjson", event_with("\"properties\":\"{'a':1}\"")).reason().contains("not valid JSON"));
}

#[test]
fn rows_past_the_limits_are_set_aside_and_the_rest_flow() {
    let nested = |depth| event_with(&format!("\"a\":{}{}", "[".repeat(depth), "]".repeat(depth)));
    assert_eq!(run_on("a.ndjson", nested(255)).numbers(), [1]);
    assert!(run_on("a.ndjson", nested(100_000)).reason().contains("256 levels"));
    let huge = event_with(&format!("\"a\":\"{}\"", "x".repeat(9 << 20)));
    let lines = events([2]) + &huge + &events([3]);
    for text in [format!("[{}]", lines.trim().replace('\n', ",")), lines] {
        let mut project = Project::with("a.json", text);
        let run = project.run();
        assert!(run.sent() == [2, 3] && run.reason().contains("8 MiB") && run.rejects[0].text.len() <= 1 << 16);
    }
    assert_eq!(run_on("a.ndjson", event_with(&format!("\"a\":\"{}\"", "x".repeat(3 << 20)))).numbers(), [1]);
}
