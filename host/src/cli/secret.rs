//! `secret`: the encrypted store. A value is never an argument, where other users and the shell's history see it.

use std::io::IsTerminal;
use std::path::PathBuf;

use serde_json::json;
use tailrace::config::read_text;
use tailrace::model::count;
use tailrace::{Engine, Error, Result};

use crate::args::Secret;
use crate::output::{Exit, Output, time};

pub async fn secret(engine: &Engine, command: Secret, out: &Output) -> Result<Exit> {
    match command {
        Secret::Set { name, file } => {
            engine.set_secret(&name, value(&name, file)?.into()).await?;
            out.result(&json!({"set": name}), || out.line(format!("Stored. Refer to it as {{ secret = \"{name}\" }}.")))
        }
        Secret::List => {
            let entries = engine.secrets().await?;
            let rows = entries.iter().map(|entry| vec![entry.name.clone(), time(entry.updated_at)]);
            out.result(&entries, || out.table(&["NAME", "SET AT"], rows))
        }
        Secret::Remove { name } => {
            engine.remove_secret(&name).await?;
            out.result(&json!({"removed": name}), || out.line(format!("Removed {name}.")))
        }
        Secret::Rotate => {
            let rotation = engine.rotate_secrets(std::env::var("TAILRACE_NEW_MASTER_KEY").ok().map(Into::into)).await?;
            out.result(&rotation, || {
                out.line(format!("Encrypted {} with the new master key.", count(rotation.secrets, "secret")));
                match &rotation.key_file {
                    Some(file) => out.line(format!("It is in {}.", file.display())),
                    None => out.line("Set TAILRACE_MASTER_KEY to it from now on."),
                }
                if let Some(file) = &rotation.old_key_file {
                    out.line(format!("Delete {} once no backup of the state needs it.", file.display()));
                }
            })
        }
    }
}

fn value(name: &str, file: Option<PathBuf>) -> Result<String> {
    let unreadable = |error| Error::config(format!("the secret can't be read: {error}"));
    match file {
        Some(path) => read_text(&path).map_err(unreadable),
        None if !std::io::stdin().is_terminal() => std::io::read_to_string(std::io::stdin()).map_err(unreadable),
        None => match rpassword::prompt_password(format!("Value for {name} (one line): ")).map_err(unreadable)? {
            line if line.trim() == "{" => Err(Error::config("the prompt takes one line, so nothing was stored")
                .remedy(format!("For a key file, use: tailrace secret set {name} --file key.json"))),
            line => Ok(line),
        },
    }
}
