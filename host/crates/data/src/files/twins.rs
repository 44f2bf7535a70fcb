//! Finds, among the files about to be read, those that are copies of another, so that their rows are read once.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::hash::Hash;

use super::content::{Content, Stop};
use super::mark::Position;
use super::probe::Rest;
use super::source::Source;
use super::task::Task;

/// A task, with what the survey knows of its file.
pub struct Claim {
    pub task: Task,
    pub rest: Rest,
    /// The file's head, if it has no lineage of its own: it is new, or it borrows its start.
    pub fingerprint: Option<u128>,
    /// The file whose consumed content it begins with, if it borrows that.
    pub lender: Option<String>,
}

/// Folds copies into the claims that they copy, and keeps the order of the rest.
pub fn fold(source: &Source, claims: Vec<Claim>) -> Vec<Claim> {
    let mut claims: Vec<Option<Claim>> = claims.into_iter().map(Some).collect();
    let in_lineage = |claim: &Claim| claim.fingerprint.is_none() || claim.lender.is_some();
    for group in groups(&claims, |claim| in_lineage(claim).then_some((claim.task.lineage, claim.task.start.hash))) {
        fold_group(source, &mut claims, &group, true);
    }
    for claim in claims.iter_mut().flatten().filter(|claim| claim.lender.is_some()) {
        claim.task.restart();
        claim.rest = Rest::Plenty;
    }
    for group in groups(&claims, |claim| claim.fingerprint) {
        fold_group(source, &mut claims, &group, false);
    }
    claims.into_iter().flatten().collect()
}

/// The positions of the claims that share a key with another.
fn groups<K: Eq + Hash>(claims: &[Option<Claim>], key: impl Fn(&Claim) -> Option<K>) -> Vec<Vec<usize>> {
    let mut groups: HashMap<K, Vec<usize>> = HashMap::new();
    for (at, claim) in claims.iter().enumerate() {
        if let Some(key) = claim.as_ref().and_then(&key) {
            groups.entry(key).or_default().push(at);
        }
    }
    groups.into_values().filter(|group| group.len() > 1).collect()
}

/// A file of a group, read to its end.
struct Member {
    at: usize,
    end: Position,
    /// Whether being only the start of another file makes it a copy of that.
    may_be_start: bool,
    may_lead: bool,
}

/// In one lineage, a file that is the start of another is an earlier copy of it. Unrelated files must be equal,
/// unless one is still being compressed.
fn fold_group(source: &Source, claims: &mut [Option<Claim>], group: &[usize], one_lineage: bool) {
    let member = |&at: &usize| {
        let claim = claims[at].as_ref()?;
        let mut content = Content::open(source, &claim.task.entry).ok()?;
        content.consume_to(u64::MAX, |_, _| ());
        let is_cut = content.stop != Some(Stop::Whole);
        let may_lead = !(one_lineage && claim.lender.is_some());
        Some((is_cut, Member { at, end: content.trail.position(), may_be_start: one_lineage || is_cut, may_lead }))
    };
    let mut members: Vec<(bool, Member)> = group.iter().filter_map(member).collect();
    members.sort_by_key(|(is_cut, member)| (!member.may_lead, Reverse(member.end.length), *is_cut));
    let mut lengths: Vec<u64> = members.iter().filter(|(_, it)| it.may_be_start).map(|(_, it)| it.end.length).collect();
    lengths.sort_unstable();
    lengths.dedup();
    // The hash of each leader, and of its starts at the lengths that matter.
    let mut leaders: HashMap<u128, usize> = HashMap::new();
    for (_, member) in members {
        if let Some(&leader) = leaders.get(&member.end.hash) {
            if let (Some(mut twin), Some(leader)) = (claims[member.at].take(), &mut claims[leader]) {
                leader.task.twins.append(&mut twin.task.twins);
                leader.task.twins.push((twin.task, member.end));
            }
        } else if let Some(claim) = claims[member.at].as_ref().filter(|_| member.may_lead) {
            let shorter = &lengths[..lengths.partition_point(|&length| length < member.end.length)];
            for hash in start_hashes(source, &claim.task, shorter).into_iter().chain([member.end.hash]) {
                leaders.entry(hash).or_insert(member.at);
            }
        }
    }
}

fn start_hashes(source: &Source, task: &Task, lengths: &[u64]) -> Vec<u128> {
    let content = if lengths.is_empty() { None } else { Content::open(source, &task.entry).ok() };
    let Some(mut content) = content else { return Vec::new() };
    lengths.iter().map_while(|&length| content.consume_to(length, |_, _| ()).then(|| content.trail.hash())).collect()
}
