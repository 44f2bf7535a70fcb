//! A TOML file as plain values, and the line on which each key stands.

use std::collections::HashMap;
use std::path::Path;

use serde_json::{Map, Value};
use tailrace_model::Error;
use toml::de::{DeTable, DeValue};

use super::Problem;

/// The tables in which a mistake may be a pasted secret, so that their values are never echoed.
const SENSITIVE: [&str; 3] = ["connections", "network", "alerts"];
const EXCERPT_CHARS: usize = 160;

pub struct Document {
    file: String,
    pub text: String,
    offsets: HashMap<Vec<String>, usize>,
}

impl Document {
    /// The document, its values, and what is wrong with its syntax.
    pub fn parse(path: &Path, text: String) -> (Self, Map<String, Value>, Option<Problem>) {
        let mut offsets = HashMap::new();
        let parsed = DeTable::parse(&text).map(|root| table(root.get_ref(), &mut Vec::new(), &mut offsets));
        let document = Self { file: path.display().to_string(), text, offsets };
        match parsed {
            Ok(values) => (document, values, None),
            Err(error) => {
                let problem = document.syntax_problem(&error);
                (document, Map::new(), Some(problem))
            }
        }
    }

    /// A problem with the setting at `path`, placed at its line or else at that of the nearest table around it.
    pub fn problem(&self, path: &[String], error: Error) -> Problem {
        let offset = (1..=path.len()).rev().find_map(|length| self.offsets.get(&path[..length]));
        let (line, text) = offset.map(|&offset| self.line(offset)).unzip();
        let sensitive = path.len() < 2 || SENSITIVE.contains(&path[0].as_str());
        let excerpt = text.map(|text| match text.split_once('=') {
            Some((key, _)) if sensitive => format!("{key}= …"),
            _ => text.chars().take(EXCERPT_CHARS).collect(),
        });
        let Error { message, remedy, .. } = error;
        Problem { file: self.file.clone(), line, excerpt, key: path.join("."), message, remedy }
    }

    /// Where the key at `path` starts, for putting things in the file's order.
    pub fn offset(&self, path: &[String]) -> Option<usize> {
        self.offsets.get(path).copied()
    }

    fn syntax_problem(&self, error: &toml::de::Error) -> Problem {
        let (line, text) = error.span().map(|span| self.line(span.start)).unzip();
        let remedy = match text.unwrap_or_default() {
            text if text.contains(['“', '”', '‘', '’']) => "Use straight quotes (\") in place of curly ones.",
            text if text.contains('\u{a0}') => "The line holds a no-break space. Use a plain one.",
            text if text.contains('\\') => "Put text that holds a backslash in single quotes, or use forward slashes.",
            _ => "Write each setting once, as key = \"text\", under its [table].",
        };
        let error = Error::config(format!("this is not valid TOML: {}", error.message())).remedy(remedy);
        Problem { line, ..self.problem(&[], error) }
    }

    fn line(&self, offset: usize) -> (usize, &str) {
        let index = self.text.as_bytes().iter().take(offset).filter(|&&byte| byte == b'\n').count();
        (index + 1, self.text.lines().nth(index).unwrap_or_default().trim())
    }
}

fn table(table: &DeTable, path: &mut Vec<String>, offsets: &mut HashMap<Vec<String>, usize>) -> Map<String, Value> {
    let mut values = Map::new();
    for (key, entry) in table {
        path.push(key.get_ref().to_string());
        offsets.insert(path.clone(), key.span().start);
        values.insert(key.get_ref().to_string(), value(entry.get_ref(), path, offsets));
        path.pop();
    }
    values
}

fn value(entry: &DeValue, path: &mut Vec<String>, offsets: &mut HashMap<Vec<String>, usize>) -> Value {
    match entry {
        DeValue::String(text) => text.as_ref().into(),
        DeValue::Integer(number) => i64::from_str_radix(number.as_str(), number.radix()).ok().into(),
        DeValue::Float(number) => number.as_str().parse::<f64>().ok().into(),
        DeValue::Boolean(flag) => (*flag).into(),
        DeValue::Datetime(time) => time.to_string().into(),
        DeValue::Array(items) => items.iter().map(|item| value(item.get_ref(), path, offsets)).collect(),
        DeValue::Table(entries) => table(entries, path, offsets).into(),
    }
}
