//! The `tailrace` command: a thin layer on the library.

mod args;
mod history;
mod init;
mod inspect;
mod logging;
mod output;
mod run;
mod secret;

use std::process::ExitCode;

use clap::Parser;
use tailrace::model::RunId;
use tailrace::{Config, Engine, Result};

use args::{Cli, Command, Rejects};
use output::{Exit, Output};

#[tokio::main]
async fn main() -> ExitCode {
    let cli = Cli::parse();
    let out = Output::new(cli.json);
    logging::foreground(&out, cli.verbose);
    dispatch(cli, &out).await.unwrap_or_else(|error| out.fail(&error)).into()
}

async fn dispatch(cli: Cli, out: &Output) -> Result<Exit> {
    let engine = || Engine::new(Config::read(&cli.config)?, tailrace::host());
    match cli.command {
        Command::Init => init::init(&cli.config, out),
        Command::Validate => inspect::validate(Config::read(&cli.config)?, out).await,
        Command::Check { name } => inspect::check(&engine()?, name, out).await,
        Command::Preview { pipeline, rows } => inspect::preview(&engine()?, &pipeline, rows.into(), out).await,
        Command::Query { connection, sql } => inspect::query(&engine()?, &connection, &sql, out).await,
        Command::Run(arguments) => run::run(&engine()?, arguments, out).await,
        Command::Status => history::status(&engine()?, out).await,
        Command::Runs { pipeline, limit } => history::runs(&engine()?, pipeline, limit.into(), out).await,
        Command::Logs { run } => history::logs(&engine()?, RunId(run), cli.verbose > 0, out).await,
        Command::Rejects(Rejects::List { pipeline, limit, after }) => {
            history::rejects(&engine()?, &pipeline, after, limit.into(), out).await
        }
        Command::Secret(command) => secret::secret(&engine()?, command, out).await,
    }
}
