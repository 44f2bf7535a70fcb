//! Where secrets come from, and where they never go.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::harness::{Kind, Project, Ran, events};

const KEYS: &str = "home/.config/tailrace/keys";

fn stored() -> Project {
    let project = Project::events(Kind::BigQuery);
    project.edit("{ file = \"key.json\" }", "{ secret = \"google\" }");
    project
}

fn set(project: &Project, master: Option<&str>) -> Ran {
    let mut command = project.command("secret set google");
    command.envs(master.map(|key| ("TAILRACE_MASTER_KEY", key)));
    Ran::of(command.stdin(std::fs::File::open(project.path("key.json")).unwrap()))
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

#[test]
fn a_stored_key_works_and_appears_in_no_output_or_state() {
    let project = stored();
    project.tailrace("validate").exits(2).says("tailrace secret set google");
    let mut seen = set(&project, None).exits(0).text();
    project.add(events(0..5));
    for command in ["check -vv", "run -vv", "logs 1 --json", "secret list", "status --json", "secret rotate", "check"] {
        seen += &project.tailrace(command).exits(0).text();
    }
    project.assert_events(0..5);
    for file in files(&project.path(".tailrace")) {
        seen += &String::from_utf8_lossy(&std::fs::read(file).unwrap());
    }
    let (key, log) = (&project.bigquery().key, project.bigquery().log());
    let key_lines = key["private_key"].as_str().unwrap().lines().filter(|line| line.len() == 64);
    for secret in key_lines.chain(log["tokens"].as_array().unwrap().iter().map(|token| token.as_str().unwrap())) {
        assert!(!seen.contains(secret));
    }
    let modes =
        files(&project.path(KEYS)).into_iter().map(|file| file.metadata().unwrap().permissions().mode() & 0o777);
    assert_eq!(modes.collect::<Vec<_>>(), [0o600, 0o600]);
}

#[test]
fn a_lost_master_key_is_not_made_anew_while_secrets_exist() {
    let project = stored();
    set(&project, None).exits(0);
    project.remove(KEYS);
    project.tailrace("run").exits(1).says("master key of the stored secrets is missing");
    set(&project, None).exits(1).says("tailrace secret remove");
    assert_eq!(files(&project.path(KEYS)).len(), 0);
    project.tailrace("secret remove google").exits(0);
    set(&project, None).exits(0);
    project.tailrace("validate").exits(0);
}

#[test]
fn a_master_key_from_the_environment_can_be_rotated() {
    let project = stored();
    let [old, new] = ["A", "B"].map(|letter| letter.repeat(42) + "A=");
    let with = |arguments: &str, master: &str| Ran::of(project.command(arguments).env("TAILRACE_MASTER_KEY", master));
    set(&project, Some("short")).exits(1).says("32 bytes in base64");
    set(&project, Some(&old)).exits(0);
    with("secret rotate", &old).exits(2).says("TAILRACE_NEW_MASTER_KEY");
    Ran::of(project.command("secret rotate").env("TAILRACE_MASTER_KEY", &old).env("TAILRACE_NEW_MASTER_KEY", &new))
        .exits(0);
    with("validate", &old).exits(2).says("TAILRACE_MASTER_KEY is another key");
    with("validate", &new).exits(0);
    assert_eq!(files(&project.path(KEYS)).len(), 0);
}

#[test]
fn the_master_key_is_never_kept_inside_the_state() {
    let project = stored();
    let mut command = project.command("secret set google --file key.json");
    Ran::of(command.env("TAILRACE_KEY_DIR", project.path(".tailrace/keys"))).exits(2).says("inside the state folder");
}

#[test]
fn a_key_works_however_it_was_pasted() {
    let project = Project::events(Kind::BigQuery);
    project.edit("{ file = \"key.json\" }", "{ env = \"KEY\" }");
    let key = format!("{:#}", project.bigquery().key);
    for pasted in
        [key.replace("\\n", "\\\\n"), key.replace("\\n", "\\r\\n").replace('\n', "\r\n"), key.replace("\\n", "\n")]
    {
        Ran::of(project.command("check").env("KEY", pasted)).exits(0);
    }
    project.tailrace("run").exits(2).says("the environment variable KEY is not set");
}

#[test]
fn a_key_pasted_into_the_config_is_refused_and_not_echoed() {
    for pasted in ["'KEY'", "{ file = 'KEY' }", "{ env = 'KEY' }", "KEY", "{ file = \"key.json\" }\nprivate = 'KEY'"] {
        let project = Project::events(Kind::BigQuery);
        project.edit("{ file = \"key.json\" }", &pasted.replace("KEY", &project.read("key.json")));
        for command in ["validate", "run"] {
            let text = project.tailrace(command).exits(2).text();
            assert!(!text.contains("PRIVATE KEY") && text.len() < 600, "{text}");
        }
    }
}
