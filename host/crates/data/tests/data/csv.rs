//! CSV as people and spreadsheets save it.

use crate::project::{Project, Run, run_on};

const CLEAN: &str =
    "time,event,ssid,city\n2026-04-01T10:00:00Z,e1,7200000000000000001,Zürich\n2026-04-02T10:00:00Z,e2,,東京\n";

fn with_notes(notes: &[&str]) -> Run {
    let rows = (1..).zip(notes).map(|(number, note)| format!("2026-04-01T10:00:00Z,e{number},{note}\n"));
    run_on("a.csv", "time,event,note\n".to_owned() + &rows.collect::<String>())
}

#[test]
fn saved_forms_give_the_rows_of_the_clean_file() {
    let utf16 =
        |bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{CLEAN}").encode_utf16().flat_map(bytes).collect::<Vec<u8>>();
    let texts = [
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.trim().into(),
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace(',', ", "),
        format!("sep=;\n{}", CLEAN.replace(',', ";")),
        format!("Export, April\nEvent,all\n,,,\n\n{CLEAN}"),
        format!("\"Our \"best\" events\n{CLEAN}"),
        CLEAN.replace('\n', "\n,,,\n\n \n"),
        CLEAN.replace('\n', ",,\n"),
        CLEAN.replacen('\n', ",,\n", 1),
        CLEAN.replace("ch\n", "ch,,\n"),
        CLEAN.replace("ch\n", "ch\n\u{feff}time,event,ssid,city\n"),
        CLEAN.replace("time,event,ssid,city", " Time ,EVENT,SS ID, city "),
        format!("\"{}\"\n", CLEAN.trim().replace(',', "\",\"").replace('\n', "\"\n\"")),
    ];
    let clean = run_on("a.csv", CLEAN);
    assert_eq!(clean.column("ssid"), ["7200000000000000001", "NULL"]);
    for form in texts.map(String::into_bytes).into_iter().chain([utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]) {
        let run = run_on("a.csv", &form);
        assert_eq!((run.numbers().len(), &run.rows), (2, &clean.rows), "{}", String::from_utf8_lossy(&form));
    }
}

#[test]
fn skipped_titles_are_logged_and_keep_line_numbers_true() {
    let run = run_on("a.csv", format!("Report\r\n\r\n{CLEAN}soon,e3,,\n"));
    assert!(run.has_notice("skipped 1 row above the header"));
    assert_eq!((run.reject_lines(), run.rejects[0].header.as_deref()), (vec![6], Some("time,event,ssid,city")));
}

#[test]
fn other_encodings_need_the_setting() {
    let mut project = Project::with("a.csv", b"time,event,city\n2026-04-01,e1,Z\xfcrich\n2026-04-01,e2,Bern\n");
    let run = project.run();
    assert!(run.sent() == [2] && run.reason().contains("`encoding`"));
    project.files.encoding = Some("latin-1".into());
    project.cursor.0.clear();
    project.write("b.csv", "\u{feff}time,event,city\n2026-04-01,e3,Zürich\n");
    assert_eq!(project.run().column("properties").concat(), r#"{"city":"Zürich"}{"city":"Bern"}{"city":"Zürich"}"#);
    let unmarked: Vec<u8> = CLEAN.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(run_on("a.csv", unmarked).fault().contains("utf-16le"));
    assert!(run_on("a.csv", b"time,event,St\xe4dte\n2026-04-01,e1,x\n").fault().contains("`encoding`"));
}

#[test]
fn the_delimiter_can_be_set() {
    let mut project = Project::with("a.csv", CLEAN.replace(',', "^"));
    project.files.delimiter = Some('^');
    assert_eq!(project.run().numbers(), [1, 2]);
}

#[test]
fn quoted_cells_hold_separators_quotes_and_line_ends() {
    let run = with_notes(&["\"a,b\"", "\"say \"\"hi\"\"\"", "\"one\ntwo, three, four\n\n5\"", "27\" screen"]);
    let notes = ["a,b", "say \"hi\"", "one\ntwo, three, four\n\n5", "27\" screen"];
    assert_eq!(run.column("properties"), notes.map(|note| serde_json::json!({ "note": note }).to_string()));
}

#[test]
fn a_stray_quote_costs_only_its_own_row() {
    for notes in [
        ["a", "\"open", "b", "c"],
        ["a", "\"open", "b", "27\""],
        ["a", "\"open", "\"b\"", "c"],
        ["a", "\"x\"y", "b", "c"],
    ] {
        let run = with_notes(&notes);
        assert_eq!((run.sent(), run.reject_lines()), (vec![1, 3, 4], vec![3]), "{notes:?}");
    }
    assert!(with_notes(&["a", "\"open"]).reason().contains("quote"));
}

#[test]
fn ragged_rows_are_set_aside() {
    assert!(with_notes(&["a,b"]).reason().contains("4 fields and the header has 3"));
    assert!(run_on("a.csv", "time,event,note\n2026-04-01,purch\n").reason().contains("2 fields and the header has 3"));
}

#[test]
fn duplicate_and_missing_names_lose_no_cell() {
    let run = run_on("a.csv", "time,event,a,a,,a_2,event\n2026-04-01,e1,1,2,3,4,x\n");
    assert_eq!(run.column("properties"), [r#"{"a":1,"a_3":2,"column_5":3,"a_2":4,"event_2":"x"}"#]);
    assert!(run.has_notice("`event` more than once"));
}

#[test]
fn a_cell_gets_a_type_only_where_that_cannot_damage_it() {
    let typed = ["1400", "-0.5", "0", "true", "[1]"];
    let text = ["007", "1.10", "1e5", "+1", "-0", "1.", "7200000000000000001", "null", "[x]", " 1"];
    let expected = typed.map(String::from).into_iter().chain(text.map(|text| format!("\"{text}\"")));
    let expected: Vec<String> = expected.map(|value| format!("{{\"note\":{value}}}")).collect();
    assert_eq!(with_notes(&[&typed[..], &text].concat()).column("properties"), expected);
    assert_eq!(with_notes(&["", "\"\""]).column("properties"), ["NULL", "NULL"]);
}

#[test]
fn ids_that_a_spreadsheet_rounded_are_set_aside() {
    let run = run_on(
        "a.csv",
        "time,event,ssid,distinct_id\n2026-04-01,e1,1.23E+18,a\n2026-04-01,e2,1,1.23E+18\n2026-04-01,e3,7.0,12e34\n",
    );
    assert!(run.rejects.len() == 2 && run.rejects.iter().all(|reject| reject.reason.contains("spreadsheet")));
    assert_eq!([run.column("ssid"), run.column("distinct_id")].concat(), ["7", "12e34"]);
}

#[test]
fn wide_files_are_read_up_to_the_limit() {
    let file = |extra: usize| {
        let names: String = (0..extra).map(|number| format!(",c{number}")).collect();
        format!("time,event{names}\n2026-04-01,e1{}\n", ",1".repeat(extra))
    };
    assert_eq!(run_on("a.csv", file(9998)).numbers(), [1]);
    assert!(run_on("a.csv", file(9999)).fault().contains("10,000 columns"));
}

#[test]
fn quoted_line_ends_survive_the_edges_of_blocks() {
    let note = format!("\"{}\"", "line \"\"x\"\"\r\n".repeat(40));
    let run = with_notes(&[vec![note.as_str(); 5000], vec!["a,b"]].concat());
    assert_eq!((run.sent(), run.reject_lines()), (Vec::from_iter(1..=5000), vec![5000 * 41 + 2]));
}
