//! Taking settings out of one table. A wrong one becomes a problem and reading goes on; a key that nobody took is
//! reported when the table is dropped.

use std::cell::RefCell;
use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tailrace_model::{Error, Result, nearest};

use super::document::Document;
use super::{Problem, unknown};

pub struct Problems<'a> {
    document: &'a Document,
    list: RefCell<Vec<Problem>>,
}

impl<'a> Problems<'a> {
    pub fn new(document: &'a Document, first: Option<Problem>) -> Self {
        Self { document, list: RefCell::new(first.into_iter().collect()) }
    }

    pub fn into_list(self) -> Vec<Problem> {
        let mut list = self.list.into_inner();
        list.sort_by_key(|problem| problem.line);
        list
    }
}

pub struct Section<'a> {
    path: Vec<String>,
    entries: Map<String, Value>,
    known: Vec<String>,
    missing: Vec<(String, String)>,
    problems: &'a Problems<'a>,
}

impl<'a> Section<'a> {
    pub fn root(entries: Map<String, Value>, problems: &'a Problems<'a>) -> Self {
        Self::at(Vec::new(), entries, problems)
    }

    pub fn at(path: Vec<String>, entries: Map<String, Value>, problems: &'a Problems<'a>) -> Self {
        Self { path, entries, known: Vec::new(), missing: Vec::new(), problems }
    }

    pub fn report(&self, key: &str, error: Error) {
        self.problems.list.borrow_mut().push(self.problems.document.problem(&self.path_of(key), error));
    }

    pub fn has(&self, key: &str) -> bool {
        self.entries.contains_key(key)
    }

    pub fn has_table(&self, key: &str) -> bool {
        self.entries.get(key).is_some_and(|value| value.is_object() && variable(value).is_none())
    }

    /// Notes that `key` must be there, with an example of it.
    pub fn require(&mut self, key: &str, example: &str) -> &mut Self {
        if !self.has(key) {
            self.missing.push((key.into(), example.into()));
        }
        self
    }

    pub fn value<T>(&mut self, key: &str, read: impl FnOnce(Value) -> Result<T>) -> Option<T> {
        self.known.push(key.into());
        let value = self.entries.remove(key)?;
        read(value).map_err(|error| self.report(key, error.within(format_args!("`{key}`")))).ok()
    }

    pub fn parsed<T>(&mut self, key: &str, parse: impl FnOnce(&str) -> Result<T>) -> Option<T> {
        self.value(key, |value| parse(&text(value)?))
    }

    pub fn text(&mut self, key: &str) -> Option<String> {
        self.value(key, text)
    }

    pub fn texts<C: FromIterator<String>>(&mut self, key: &str) -> Option<C> {
        self.value(key, texts)
    }

    /// The name of one of the connections.
    pub fn name_among(&mut self, key: &str, connections: &[String]) -> Option<String> {
        self.parsed(key, |wanted| {
            let found = connections.iter().find(|name| *name == wanted).cloned();
            found.ok_or_else(|| unknown("connection", wanted, connections.iter().map(String::as_str)))
        })
    }

    /// How many runs may be under way at once.
    pub fn concurrency(&mut self) -> Option<usize> {
        self.value("concurrency", |value| {
            let number = value.as_u64().filter(|number| (1..=1000).contains(number));
            number.map(|number| number as usize).ok_or_else(|| Error::config("must be a whole number from 1 to 1000"))
        })
    }

    pub fn flag(&mut self, key: &str) -> Option<bool> {
        self.value(key, |value| value.as_bool().ok_or_else(|| Error::config("must be true or false, without quotes")))
    }

    /// One of an enum's variants, in any letter case.
    pub fn choice<T: DeserializeOwned>(&mut self, key: &str) -> Option<T> {
        self.parsed(key, choice)
    }

    /// The table under `key`; an empty one if it is absent or no table.
    pub fn section(&mut self, key: &str) -> Self {
        let entries = self.value(key, |value| match value {
            Value::Object(entries) => Ok(entries),
            _ => Err(Error::config("must be a table").remedy(format!("Write {key} = {{ name = value, ... }}."))),
        });
        Self::at(self.path_of(key), entries.unwrap_or_default(), self.problems)
    }

    /// Every entry, as a named table, in the file's order.
    pub fn sections(mut self) -> Vec<(String, Self)> {
        let mut names: Vec<String> = self.entries.keys().cloned().collect();
        names.sort_by_cached_key(|name| self.problems.document.offset(&self.path_of(name)));
        let mut sections = Vec::new();
        for name in names {
            if !self.entries[&name].is_object() {
                let header = format!("[{}.NAME]", self.path.join("."));
                self.value(&name, |_| Err::<(), _>(Error::config(format!("must be under a header such as {header}"))));
                continue;
            }
            if let Err(error) = check_name(&name) {
                self.report(&name, error);
            }
            let section = self.section(&name);
            sections.push((name, section));
        }
        sections
    }

    /// A table of texts whose keys must be among `keys`.
    pub fn text_map<'k>(&mut self, key: &str, keys: impl Iterator<Item = &'k str>) -> BTreeMap<String, String> {
        let mut section = self.section(key);
        keys.filter_map(|key| Some((key.to_owned(), section.text(key)?))).collect()
    }

    /// Takes all that is left.
    pub fn rest(&mut self) -> Map<String, Value> {
        std::mem::take(&mut self.entries)
    }

    fn path_of(&self, key: &str) -> Vec<String> {
        self.path.iter().cloned().chain([key.to_owned()]).collect()
    }
}

impl Drop for Section<'_> {
    fn drop(&mut self) {
        let known = || self.known.iter().map(String::as_str);
        let place = if self.path.is_empty() { "the file".into() } else { format!("[{}]", self.path.join(".")) };
        for key in self.entries.keys() {
            let Error { message, remedy, .. } = unknown("key", key, known());
            self.report(key, Error::config(format!("{message} in {place}")).remedy(remedy));
        }
        // A misspelt key has been reported already, with its right spelling.
        let misspelt = |wanted: &str| self.entries.keys().any(|key| nearest(key, known()) == Some(wanted));
        for (key, example) in self.missing.iter().filter(|(key, _)| !misspelt(key)) {
            self.report(key, Error::config(format!("{place} needs `{key}`")).remedy(format!("Add {key} = {example}")));
        }
    }
}

/// A name that is safe in a command line, a URL and a metric's label.
pub fn check_name(name: &str) -> Result<()> {
    let spelled = name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
    if spelled && name.starts_with(|c: char| c.is_alphanumeric() || c == '_') && name.len() <= 128 {
        return Ok(());
    }
    Err(Error::config(format!("{name:?} can't be a name"))
        .remedy("Use up to 128 letters, digits, underscores, dashes and dots, starting with a letter or digit."))
}

fn variable(value: &Value) -> Option<&str> {
    value.as_object().filter(|table| table.len() == 1)?.get("env")?.as_str()
}

pub fn environment(name: &str) -> Result<String> {
    std::env::var(name).map_err(|_| {
        Error::config(format!("the environment variable {name} is not set")).remedy("Set it for this process.")
    })
}

/// Text, or `{ env = "NAME" }`.
pub fn text(value: Value) -> Result<String> {
    match value {
        Value::String(text) => Ok(text),
        _ => {
            environment(variable(&value).ok_or_else(|| Error::config("must be text in quotes, or { env = \"NAME\" }"))?)
        }
    }
}

pub fn texts<C: FromIterator<String>>(value: Value) -> Result<C> {
    match value {
        Value::Array(items) => items.into_iter().map(|item| text(item).map_err(|e| e.within("each item"))).collect(),
        _ => Err(Error::config("must be a list").remedy("Write it in brackets, such as [\"a\", \"b\"].")),
    }
}

pub fn choice<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_value(text.trim().to_lowercase().into())
        .map_err(|error| Error::config(error.to_string().replace("unknown variant", "can't be")))
}
