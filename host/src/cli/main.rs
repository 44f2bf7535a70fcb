//! The `tailrace` command: a thin layer on the library.

mod args;
mod history;
mod init;
mod inspect;
mod lifecycle;
mod logging;
mod output;
mod run;
mod secret;
mod serve;

use std::process::ExitCode;

use clap::Parser;
use tailrace::model::RunId;
use tailrace::{Config, Engine, Error, Result};

use args::{Cli, Command, LogFormat, Rejects};
use output::{Exit, Output};

fn main() -> ExitCode {
    let cli = Cli::parse();
    let out = Output::new(cli.json);
    match &cli.command {
        Command::Serve(serve) => logging::service(cli.json || serve.log_format == LogFormat::Json, cli.verbose),
        _ => logging::foreground(&out, cli.verbose),
    }
    let ended = tokio::runtime::Runtime::new().map_err(Error::system).and_then(|runtime| {
        let ended = runtime.block_on(dispatch(cli, &out));
        // A read that was cut short may be waiting on a server, and nothing depends on its end.
        runtime.shutdown_background();
        ended
    });
    ended.unwrap_or_else(|error| out.fail(&error)).into()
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
        Command::Serve(arguments) => serve::serve(engine()?, &cli.config, arguments).await,
        Command::Backfill(arguments) => lifecycle::backfill(&engine()?, arguments, out).await,
        Command::Pause { pipeline } => lifecycle::show(&pipeline, &engine()?.pause(&pipeline).await?, "paused", out),
        Command::Resume { pipeline } => lifecycle::show(&pipeline, &engine()?.resume(&pipeline).await?, "resumed", out),
        Command::Stop { pipeline, yes } => lifecycle::stop(&engine()?, &pipeline, yes, out).await,
        Command::Status => history::status(&engine()?, out).await,
        Command::Runs { pipeline, daily: Some(days), .. } => history::days(&engine()?, pipeline, days, out).await,
        Command::Runs { pipeline, limit, .. } => history::runs(&engine()?, pipeline, limit.into(), out).await,
        Command::Logs { run } => history::logs(&engine()?, RunId(run), cli.verbose > 0, out).await,
        Command::Rejects(Rejects::List { pipeline, limit, after }) => {
            history::rejects(&engine()?, &pipeline, after, limit.into(), out).await
        }
        Command::Secret(command) => secret::secret(&engine()?, command, out).await,
    }
}
