//! Builds the bundled connectors for Wasm, with a nested cargo.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

const TARGET: &str = "wasm32-wasip2";
const CONNECTORS: [&str; 2] = ["bigquery", "sqlite"];

fn main() -> ExitCode {
    match build() {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            println!("cargo::error={message}");
            ExitCode::FAILURE
        }
    }
}

fn build() -> Result<(), Box<dyn std::error::Error>> {
    // Relative, since checkouts that share a target folder also share this script and its output.
    let workspace = Path::new("../../..");
    for input in ["wit", "sdk", "connectors", "Cargo.toml", "Cargo.lock"] {
        println!("cargo::rerun-if-changed={}", workspace.join(input).display());
    }
    let libraries = Command::new(env::var("RUSTC")?).args(["--print", "target-libdir", "--target", TARGET]).output()?;
    if !Path::new(String::from_utf8(libraries.stdout)?.trim()).is_dir() {
        return Err(format!("the connectors need Rust's Wasm target. Run: rustup target add {TARGET}").into());
    }

    // OUT_DIR is <profile>/build/<crate>/out. One folder per profile lets `build`, `test` and `clippy` share the work.
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let target_dir = out.ancestors().nth(2).ok_or("OUT_DIR is too short")?.join("tailrace-connectors");
    let status = Command::new(env::var("CARGO")?)
        .current_dir(workspace)
        .args(["build", "--locked", "--profile", "connector", "--target", TARGET, "--target-dir"])
        .arg(&target_dir)
        .args(CONNECTORS.map(|name| format!("--package=tailrace-{name}")))
        // Sharing the outer build's folder would wait for ever on its lock, and its flags are for another target.
        .env("CARGO_BUILD_BUILD_DIR", &target_dir)
        .env("CARGO_ENCODED_RUSTFLAGS", "")
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .env_remove("CLIPPY_ARGS")
        .status()?;
    if !status.success() {
        return Err("the connectors failed to build".into());
    }

    let built = target_dir.join(TARGET).join("connector");
    let entries = CONNECTORS.map(|name| {
        let wasm = built.join(format!("tailrace_{name}.wasm"));
        format!("({name:?}, include_bytes!({wasm:?}))")
    });
    Ok(std::fs::write(out.join("connectors.rs"), format!("&[{}]", entries.join(", ")))?)
}
