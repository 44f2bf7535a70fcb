//! `tailrace.toml`, read into checked settings. Reading finds every problem, not just the first.

mod connection;
mod document;
mod pipeline;
mod problem;
mod project;
mod schema;
mod section;
mod shape;
mod source;
mod units;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tailrace_model::{Error, Limits, Result, nearest};

pub use connection::{Connection, ConnectorSource, SecretSource};
pub use pipeline::{Pipeline, Start};
pub use problem::Problem;
pub use project::{Alerts, NetworkSettings, Project};
pub(crate) use schema::Checked;
pub(crate) use section::{check_name, environment};
pub use source::Source;

use document::Document;
use section::{Problems, Section};

/// A project's settings.
pub struct Config {
    /// The folder at which relative paths start.
    pub base: PathBuf,
    /// The `[project]` table.
    pub project: Project,
    /// What each connector may use.
    pub limits: Limits,
    /// How requests leave the host.
    pub network: NetworkSettings,
    /// Where alerts go, if anywhere.
    pub alerts: Option<Alerts>,
    /// The connections, by name.
    pub connections: BTreeMap<String, Connection>,
    /// The pipelines, in the file's order.
    pub pipelines: Vec<Pipeline>,
    /// What is wrong with the file. The settings above leave out whatever is at fault.
    pub problems: Vec<Problem>,
    document: Document,
}

impl Config {
    /// Reads a config file. Only a file that can't be read at all is an error; see [`Config::problems`].
    pub fn read(path: &Path) -> Result<Self> {
        let text = read_text(path).map_err(|error| {
            Error::config(format!("{} can't be read: {error}", path.display()))
                .remedy("Name the config file with --config, or make one with `tailrace init`.")
        })?;
        Self::parse(path, text)
    }

    /// Reads the text of a config file that is, or would be, at `path`.
    pub fn parse(path: &Path, text: String) -> Result<Self> {
        let mut base = std::path::absolute(path).map_err(Error::system)?;
        base.pop();
        let (document, values, syntax) = Document::parse(path, text);
        let problems = Problems::new(&document, syntax);
        let mut root = Section::root(values, &problems);
        let project = Project::read(root.section("project"), &base);
        let limits = project::limits(root.section("limits"));
        let network = NetworkSettings::read(root.section("network"), &base);
        let alerts = Alerts::read(root.has("alerts"), root.section("alerts"));
        let declared = root.section("connections").sections();
        let names: Vec<String> = declared.iter().map(|(name, _)| name.clone()).collect();
        let connections = declared.into_iter().filter_map(|(name, section)| Some((name, Connection::read(section)?)));
        let connections = connections.collect();
        let pipelines = root.section("pipelines").sections().into_iter();
        let pipelines = pipelines
            .filter_map(|(name, section)| Pipeline::read(name, section, &base, &project.timezone, &names))
            .collect();
        drop(root);
        let problems = problems.into_list();
        Ok(Self { base, project, limits, network, alerts, connections, pipelines, problems, document })
    }

    /// The pipeline of this name.
    pub fn pipeline(&self, name: &str) -> Result<&Pipeline> {
        let names = self.pipelines.iter().map(|pipeline| pipeline.name.as_str());
        self.pipelines.iter().find(|pipeline| pipeline.name == name).ok_or_else(|| unknown("pipeline", name, names))
    }

    /// The connection of this name.
    pub fn connection(&self, name: &str) -> Result<&Connection> {
        self.connections
            .get(name)
            .ok_or_else(|| unknown("connection", name, self.connections.keys().map(String::as_str)))
    }

    /// Whether both were read from the same text.
    pub(crate) fn has_text_of(&self, other: &Self) -> bool {
        self.document.text == other.document.text
    }

    /// A problem with the setting at `path`.
    pub(crate) fn problem(&self, path: &[&str], error: Error) -> Problem {
        self.document.problem(&path.iter().map(|&key| key.into()).collect::<Vec<_>>(), error)
    }
}

/// A text file, which is UTF-8 unless a byte-order mark says otherwise.
pub fn read_text(path: &Path) -> std::io::Result<String> {
    match encoding_rs::UTF_8.decode(&std::fs::read(path)?) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(std::io::Error::other("it is not saved as UTF-8")),
    }
}

/// An error for a name that is none of those known.
pub(crate) fn unknown<'a>(noun: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Error {
    const SHOWN: usize = 30;
    let known: Vec<&str> = known.into_iter().collect();
    let remedy = match nearest(name, known.iter().copied()) {
        Some(near) => format!("Did you mean `{near}`?"),
        None if known.is_empty() => format!("There is no {noun} to choose from."),
        None if known.len() > SHOWN => format!("Use one of: {}, and so on.", known[..SHOWN].join(", ")),
        None => format!("Use one of: {}.", known.join(", ")),
    };
    Error::config(format!("unknown {noun} `{name}`")).remedy(remedy)
}
