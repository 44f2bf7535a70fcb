//! Decides what a changed file is: the same file grown, an earlier one under a new name, a new one, or a rewrite.

use std::collections::{HashMap, HashSet};

use super::ledger::Ledger;
use super::mark::Mark;
use super::names::{is_numbered, unrotated};
use super::probe::{Match, Probe, Rest};
use super::store::Entry;

/// A listed file, with the mark of its name and a probe if it has changed and can be read.
pub struct Finding {
    pub entry: Entry,
    pub own: Option<Mark>,
    pub probe: Option<Probe>,
}

impl Finding {
    /// The mark of its name, if any of that file was consumed.
    fn consumed(&self) -> Option<&Mark> {
        self.own.as_ref().filter(|own| own.position.length > 0)
    }
}

/// Where a file's content comes from.
#[derive(Clone, Copy)]
pub enum Descent {
    /// It has this consumed content by right: as its own, as a whole copy, or from a file that no longer has it.
    Continues(Match),
    /// It begins with what another file still has, and goes on. It is new unless that file goes on in the same way.
    Borrows(Match),
    New,
    /// What was consumed under its name has changed, and is nowhere else.
    Rewritten,
}

/// Where each consumed content is now.
pub struct Whereabouts<'f> {
    /// The contents that are still under the name of their mark, with that file.
    kept: HashMap<u128, &'f Entry>,
    /// Per content, the files that begin with it.
    holders: HashMap<u128, Vec<&'f Finding>>,
    /// Per log, the lineages that its rotations are known to have.
    rotated: HashSet<(&'f str, u64)>,
}

impl<'f> Whereabouts<'f> {
    pub fn new(findings: &'f [Finding]) -> Self {
        let mut found = Self { kept: HashMap::new(), holders: HashMap::new(), rotated: HashSet::new() };
        for finding in findings {
            let own =
                finding.consumed().filter(|own| finding.probe.as_ref().is_none_or(|probe| probe.begins_with(own)));
            found.kept.extend(own.map(|own| (own.position.hash, &finding.entry)));
            if let Some(own) = own.filter(|_| is_numbered(&finding.entry.name)) {
                found.rotated.insert((unrotated(&finding.entry.name), own.lineage));
            }
            let matches = finding.probe.iter().flat_map(|probe| &probe.matches).map(|found| &found.mark);
            for mark in matches.chain(own) {
                found.holders.entry(mark.position.hash).or_default().push(finding);
            }
        }
        found
    }

    /// A file that has a mark's content under that content's own mark.
    pub fn keeper(&self, mark: &Mark) -> Option<&'f Entry> {
        self.kept.get(&mark.position.hash).copied()
    }

    /// A file that begins with a mark's content.
    pub fn holder(&self, mark: &Mark) -> Option<&'f Entry> {
        Some(&self.holders.get(&mark.position.hash)?.first()?.entry)
    }

    /// The file's descent, and the mark of its name if it no longer has that mark's content.
    pub fn descent(&self, finding: &Finding, probe: &Probe, ledger: &Ledger) -> (Descent, Option<Mark>) {
        let displaced = finding.consumed().filter(|own| !probe.begins_with(own));
        let is_own = finding.consumed().is_some() && displaced.is_none();
        let is_free = |found: &Match| found.rest == Rest::Blank || self.keeper(&found.mark).is_none();
        let descent = match probe.matches.last() {
            Some(&longest) if is_own || probe.matches.iter().any(is_free) => Descent::Continues(longest),
            _ if displaced.is_some_and(|own| !self.was_rotated(&finding.entry, own, probe, ledger)) => {
                Descent::Rewritten
            }
            Some(&longest) => Descent::Borrows(longest),
            None => Descent::New,
        };
        (descent, displaced.copied())
    }

    /// Whether a name's old content moved away, as opposed to being edited beside a backup of it.
    fn was_rotated(&self, entry: &Entry, own: &Mark, probe: &Probe, ledger: &Ledger) -> bool {
        let log = unrotated(&entry.name);
        let moved_to = |holder: &&Finding| {
            (unrotated(&holder.entry.name) == log && is_numbered(&holder.entry.name))
                || (own.stat.identity != 0 && holder.entry.stat.identity == own.stat.identity)
                || (holder.own.is_none() && !probe.shares_head)
        };
        let aged_out = is_numbered(&entry.name) && ledger.by_name(log).is_some() && !probe.shares_head;
        // A log can gain rows, and have them delivered, between being copied and being truncated.
        let was_copied = log == entry.name && self.rotated.contains(&(log, own.lineage));
        aged_out
            || was_copied
            || self.holders.get(&own.position.hash).is_some_and(|holders| holders.iter().any(moved_to))
    }
}
