//! `init`: the quickstart example, written out.

use std::path::Path;

use tailrace::{Error, Result};

use crate::output::{Exit, Output};

const CONFIG: &str = include_str!("../../../examples/quickstart/tailrace.toml");
const DATA: [(&str, &str); 2] = [
    ("data/events.ndjson", include_str!("../../../examples/quickstart/data/events.ndjson")),
    ("data/users.csv", include_str!("../../../examples/quickstart/data/users.csv")),
];

pub fn init(config: &Path, out: &Output) -> Result<Exit> {
    let mut files = vec![(config.to_owned(), CONFIG)];
    files.extend(DATA.map(|(name, text)| (config.with_file_name(name), text)));
    if let Some((path, _)) = files.iter().find(|(path, _)| path.exists()) {
        return Err(Error::config(format!("{} exists already, so nothing was written", path.display()))
            .remedy("Run `tailrace init` in another folder."));
    }
    for (path, text) in &files {
        write(path, text).map_err(|error| Error::system(format!("{} can't be written: {error}", path.display())))?;
    }
    let paths: Vec<_> = files.iter().map(|(path, _)| path.display().to_string()).collect();
    out.result(&serde_json::json!({"written": paths}), || {
        out.line(format!("Wrote {}. Next:", paths.join(", ")));
        out.line("  tailrace run");
        out.line("  tailrace query local \"SELECT event, count(*) FROM sensorswave_events GROUP BY event\"");
    })
}

fn write(path: &Path, text: &str) -> std::io::Result<()> {
    std::fs::create_dir_all(path.with_file_name(""))?;
    std::io::Write::write_all(&mut std::fs::File::create_new(path)?, text.as_bytes())
}
