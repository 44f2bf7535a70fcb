//! How far a source has been delivered. The marks mean something only to the source that made them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// A source's position: named marks, such as one per file.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub struct Cursor(pub BTreeMap<String, String>);

/// A change to a [`Cursor`]: marks to set, and with `None`, marks to remove.
#[derive(Clone, Debug, Default, Eq, PartialEq, Serialize, Deserialize)]
pub struct Advance(pub BTreeMap<String, Option<String>>);

impl Cursor {
    /// Moves the cursor.
    pub fn apply(&mut self, advance: &Advance) {
        for (name, mark) in &advance.0 {
            match mark {
                Some(mark) => self.0.insert(name.clone(), mark.clone()),
                None => self.0.remove(name),
            };
        }
    }
}
