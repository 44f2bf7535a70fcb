//! The hand-written JSON pass, held against `serde_json`.

use proptest::prelude::*;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::project::{Project, event_with, seeded};

/// JSON text with spaces, escapes and many repeated keys.
fn json() -> impl Strategy<Value = String> {
    let string = r#""([a-c é🎁,:\]\{]|\\["\\/bfnrt]|\\u00[0-7][0-9a-fA-F]|\\ud83c\\udf81){0,12}""#;
    let leaf = prop_oneof!["null|true|false", r"-?(0|[1-9][0-9]{0,8})(\.[0-9]{1,4})?([eE][+-]?[0-9])?", string];
    leaf.prop_recursive(4, 60, 30, |value| {
        let member = (r#" ?"([ab]|\\u0061|long-[xyz]-key|[a-z]{3})" ?: ?"#, value.clone());
        let members = proptest::collection::vec(member.prop_map(|(key, value)| key + &value), 0..30);
        prop_oneof![
            proptest::collection::vec(value, 0..4).prop_map(|items| format!("[{} ]", items.join(", "))),
            members.prop_map(|members| format!("{{{}}}", members.join(","))),
        ]
    })
}

/// The same with one character changed, which mostly breaks it.
fn damaged() -> impl Strategy<Value = String> {
    (json(), any::<prop::sample::Index>(), r#"[\]\[{}",:\\0x.\-\t]?"#).prop_map(|(json, at, with)| {
        let (at, old) = json.char_indices().nth(at.index(json.chars().count())).unwrap();
        format!("{}{with}{}", &json[..at], &json[at + old.len_utf8()..])
    })
}

/// Counts keys by their colons outside strings.
fn keys(json: &str) -> usize {
    let unescaped = json.replace("\\\\", "").replace("\\\"", "");
    unescaped.split('"').step_by(2).map(|outside| outside.matches(':').count()).sum()
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn it_accepts_and_means_what_serde_json_does(
        texts in proptest::collection::vec(prop_oneof![json(), damaged()], 25),
        second_pass: bool,
    ) {
        let line = |text| event_with(&format!("\"user_properties\":{{\"v\":{text}}}"));
        let lines: Vec<String> = texts.iter().map(line).collect();
        let mut project = Project::with("a.ndjson", event_with("\"a\":1") + &lines.concat());
        project.shape.properties.exclude.extend(second_pass.then(|| "absent".into()));
        let run = project.run();
        let mut sent = run.column("user_properties").into_iter().skip(1);
        for (number, line) in (2..).zip(&lines) {
            let ours = (!run.reject_lines().contains(&number)).then(|| sent.next().unwrap());
            prop_assert_eq!(ours.is_some(), serde_json::from_str::<IgnoredAny>(line).is_ok(), "{}", line);
            // Lone surrogates and wide numbers are repaired here, and refused or rounded there.
            let theirs = serde_json::from_str::<Value>(line).ok().filter(|_| run.tally.changes.wide_numbers == 0);
            if let (Some(ours), Some(theirs)) = (ours, theirs) {
                prop_assert_eq!(&serde_json::from_str::<Value>(&ours).unwrap(), &theirs["user_properties"]);
                prop_assert_eq!(keys(&ours), keys(&theirs["user_properties"].to_string()), "{}", ours);
            }
        }
    }
}
