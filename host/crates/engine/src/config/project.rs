//! The tables that hold for the whole project: `[project]`, `[limits]`, `[network]` and `[alerts]`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::tz::TimeZone;
use tailrace_model::{Limits, Network};

use super::SecretSource;
use super::section::Section;
use super::units::{period, size, timezone};

/// The `[project]` table.
pub struct Project {
    /// The zone in which dates are read.
    pub timezone: TimeZone,
    /// The state folder.
    pub state: PathBuf,
    /// About how much of a source one commit takes, in bytes.
    pub window_size: u64,
    /// How many runs a scheduler has under way at once.
    pub concurrency: usize,
    /// How long runs and their logs are kept.
    pub history: Duration,
}

impl Project {
    pub(super) fn read(mut section: Section, base: &Path) -> Self {
        Self {
            timezone: section.parsed("timezone", timezone).unwrap_or(TimeZone::UTC),
            state: base.join(section.text("state").unwrap_or_else(|| ".tailrace".into())),
            window_size: section.value("window_size", size).unwrap_or(2 << 30),
            concurrency: section.concurrency().unwrap_or(8),
            history: section.parsed("history", period).unwrap_or(Duration::from_secs(90 * 86_400)),
        }
    }
}

pub fn limits(mut section: Section) -> Limits {
    let default = Limits::default();
    Limits {
        memory: section.value("memory", size).unwrap_or(default.memory),
        cpu_time: section.parsed("cpu_time", period).unwrap_or(default.cpu_time),
        wall_time: section.parsed("wall_time", period).unwrap_or(default.wall_time),
        response_size: section.value("response_size", size).unwrap_or(default.response_size),
        log_size: section.value("log_size", size).unwrap_or(default.log_size),
    }
}

/// The `[network]` table.
#[derive(Clone, PartialEq)]
pub struct NetworkSettings {
    /// An HTTP proxy's URL, which may hold a password.
    pub proxy: Option<SecretSource>,
    /// A PEM file of certificates to trust besides the system's.
    pub ca_file: Option<PathBuf>,
    /// Whether a host name may resolve to a private address.
    pub allow_private: bool,
    /// The longest that one request may take.
    pub request_timeout: Duration,
}

impl NetworkSettings {
    pub(super) fn read(mut section: Section, base: &Path) -> Self {
        let default = Network::default();
        Self {
            proxy: section.value("proxy", SecretSource::read_or_inline),
            ca_file: section.text("ca_file").map(|path| base.join(path)),
            allow_private: section.flag("allow_private").unwrap_or(default.allow_private),
            request_timeout: section.parsed("request_timeout", period).unwrap_or(default.request_timeout),
        }
    }
}

/// The `[alerts]` table.
pub struct Alerts {
    /// The URL to post to.
    pub webhook: SecretSource,
    /// How far behind its schedule a pipeline may fall before it is late.
    pub late_after: Duration,
}

impl Alerts {
    pub(super) fn read(declared: bool, mut section: Section) -> Option<Self> {
        if declared {
            section.require("webhook", "{ env = \"SLACK_WEBHOOK_URL\" }");
        }
        let late_after = section.parsed("late_after", period).unwrap_or(Duration::from_secs(3600));
        Some(Self { webhook: section.value("webhook", SecretSource::read_or_inline)?, late_after })
    }
}
