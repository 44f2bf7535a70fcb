//! The command line.

use std::path::PathBuf;

use clap::{ArgAction, ArgGroup, Args, Parser, Subcommand, ValueEnum};
use jiff::civil::Date;

const EXIT_STATUS: &str = "Exit status: 0 done; 1 failed; 2 wrong usage or config; 3 delivered, with rows set aside.";

/// Export events and users to data warehouses, exactly once.
#[derive(Parser)]
#[command(name = "tailrace", version, after_help = EXIT_STATUS)]
pub struct Cli {
    /// The config file
    #[arg(short, long, global = true, env = "TAILRACE_CONFIG", default_value = "tailrace.toml", value_name = "FILE")]
    pub config: PathBuf,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Show the log while working; twice for detail
    #[arg(short, long, global = true, action = ArgAction::Count)]
    pub verbose: u8,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Write a config and sample data that run as they are
    Init,
    /// List every problem with the config, sending no request
    Validate,
    /// Test connections step by step, leaving nothing behind
    Check {
        /// A connection, or a pipeline whose connections to test [default: all]
        name: Option<String>,
    },
    /// Show a source's fields, their mapping and sample rows
    Preview {
        pipeline: String,
        /// How many rows to show
        #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..=1000))]
        rows: u16,
    },
    /// Deliver everything that is new, and exit
    Run(Run),
    /// Run pipelines on their schedules until told to stop
    Serve(Serve),
    /// Deliver history: rows that sync has passed and the table lacks
    Backfill(Backfill),
    /// Have a pipeline wait until it is resumed
    Pause { pipeline: String },
    /// Have a paused pipeline go on, or a failing one try again at once
    Resume { pipeline: String },
    /// End a pipeline for good, keeping its history
    Stop {
        pipeline: String,
        /// Don't ask first
        #[arg(long)]
        yes: bool,
    },
    /// Show how each pipeline stands
    Status,
    /// List the latest runs
    Runs {
        pipeline: Option<String>,
        /// How many to list
        #[arg(long, default_value_t = 20)]
        limit: u32,
        /// Show totals for each of the last DAYS days instead [default: 30]
        #[arg(long, value_name = "DAYS", num_args = 0..=1, require_equals = true, default_missing_value = "30")]
        daily: Option<u16>,
    },
    /// Show a run's log
    Logs {
        /// The run's number
        run: i64,
    },
    /// Run SQL on a connection
    Query { connection: String, sql: String },
    /// Work with rows that were set aside
    #[command(subcommand)]
    Rejects(Rejects),
    /// Manage the encrypted secret store
    #[command(subcommand)]
    Secret(Secret),
}

#[derive(Args)]
pub struct Run {
    /// The pipelines to run [default: all]
    pub pipelines: Vec<String>,
    /// Go on even where most rows don't fit, setting them aside
    #[arg(long)]
    pub allow_rejects: bool,
    /// Read the whole source again, and send the rows that the table lacks
    #[arg(long, requires = "pipelines")]
    pub resend: bool,
    /// Accept a table or source that has changed, and send only new rows
    #[arg(long, requires = "pipelines", conflicts_with = "resend")]
    pub go_on: bool,
}

#[derive(Args)]
pub struct Serve {
    /// Where to answer /healthz, /readyz and /metrics
    #[arg(long, default_value = "127.0.0.1:7420", value_name = "ADDR")]
    pub listen: String,
    /// The form of the log on stderr
    #[arg(long, value_enum, default_value_t = LogFormat::Text, env = "TAILRACE_LOG_FORMAT")]
    pub log_format: LogFormat,
    /// How long runs may take to finish their window at shutdown
    #[arg(long, default_value_t = 25, value_name = "SECONDS")]
    pub grace: u64,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

#[derive(Args)]
#[command(group(ArgGroup::new("range").required(true).args(["from", "all", "cancel"])))]
pub struct Backfill {
    pub pipeline: String,
    /// The first day, as YYYY-MM-DD in the project's time zone
    #[arg(long, requires = "to", value_name = "DATE", value_parser = date)]
    pub from: Option<Date>,
    /// The last day, which is included
    #[arg(long, requires = "from", conflicts_with_all = ["all", "cancel"], value_name = "DATE", value_parser = date)]
    pub to: Option<Date>,
    /// Every row, whatever its time
    #[arg(long)]
    pub all: bool,
    /// Rewrite the days, and not just add what is missing
    #[arg(long, conflicts_with = "cancel")]
    pub replace: bool,
    /// Let --replace remove rows that the source no longer has
    #[arg(long, requires = "replace")]
    pub allow_loss: bool,
    /// Go on even where most rows don't fit, setting them aside
    #[arg(long)]
    pub allow_rejects: bool,
    /// End the backfill that is under way, after its current window
    #[arg(long)]
    pub cancel: bool,
}

/// A time of day is refused, and not dropped.
fn date(text: &str) -> Result<Date, String> {
    Date::strptime("%Y-%m-%d", text).map_err(|_| "write a day that exists, like 2026-04-01".into())
}

#[derive(Subcommand)]
pub enum Rejects {
    /// List them, with file, line, reason and original text
    List {
        pipeline: String,
        /// How many to list
        #[arg(long, default_value_t = 100)]
        limit: u32,
        /// Start after the row of this number
        #[arg(long, default_value_t = 0, value_name = "ID")]
        after: i64,
    },
}

#[derive(Subcommand)]
pub enum Secret {
    /// Store a secret, read from standard input or a prompt
    Set {
        name: String,
        /// Read it from this file
        #[arg(long)]
        file: Option<PathBuf>,
    },
    /// List the secrets' names
    List,
    /// Remove a secret
    Remove { name: String },
    /// Encrypt every secret with a new master key
    Rotate,
}
