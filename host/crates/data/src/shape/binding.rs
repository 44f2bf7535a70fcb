//! Which field of a record fills which column. Records mostly repeat their names, so the last answer is kept.

use std::collections::HashMap;
use std::sync::Arc;

use super::rules::{Fit, Role, Rules};
use super::value::Field;

/// The most names remembered, since some sources use data as keys.
const REMEMBERED: usize = 16_384;

/// The fields of one list of names, by position, matched to the columns.
#[derive(Default)]
pub struct Binding {
    /// Per column, the field that fills it.
    pub sources: Vec<Option<(usize, Fit)>>,
    /// The fields that go into the properties column.
    pub extras: Vec<usize>,
    roles: Vec<Arc<Role>>,
    known: HashMap<String, Arc<Role>>,
}

impl Binding {
    /// Makes this the binding of `fields`.
    #[inline]
    pub fn update(&mut self, rules: &Rules, fields: &[Field]) {
        let same_names = self.roles.len() == fields.len()
            && self.roles.iter().zip(fields).all(|(role, field)| role.name == field.name);
        if !same_names || self.sources.is_empty() {
            self.rebind(rules, fields);
        }
    }

    fn rebind(&mut self, rules: &Rules, fields: &[Field]) {
        self.roles.clear();
        self.sources.clear();
        self.sources.resize(rules.targets.len(), None);
        for (at, field) in fields.iter().enumerate() {
            let role = self.role(rules, &field.name);
            for &(column, fit) in &role.fits {
                if self.sources[column].is_none_or(|(_, best)| fit > best) {
                    self.sources[column] = Some((at, fit));
                }
            }
            self.roles.push(role);
        }
        self.extras.clear();
        for (at, role) in self.roles.iter().enumerate() {
            // A path takes only a part of its field, so the field is kept too.
            let taken =
                role.fits.iter().any(|&(column, fit)| fit != Fit::Path && self.sources[column] == Some((at, fit)));
            if role.is_property && !taken {
                self.extras.push(at);
            }
        }
    }

    fn role(&mut self, rules: &Rules, name: &str) -> Arc<Role> {
        if let Some(role) = self.known.get(name) {
            return role.clone();
        }
        let role = Arc::new(rules.role(name));
        if self.known.len() < REMEMBERED && name.len() <= 256 {
            self.known.insert(name.into(), role.clone());
        }
        role
    }
}
