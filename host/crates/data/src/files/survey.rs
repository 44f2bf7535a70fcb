//! Compares a source's files with a cursor, and lists what there is to read.

use std::collections::HashSet;
use std::os::unix::fs::FileExt;
use std::time::Duration;

use jiff::Timestamp;
use tailrace_model::{Advance, Cursor, Error, ErrorKind, FileFormat, Result, Rewritten, printable};

use super::ledger::{Ledger, past_key};
use super::lineage::{Descent, Finding, Whereabouts};
use super::mark::{Mark, Position, State};
use super::names::{format_of, is_numbered};
use super::probe::{Match, Probe, Rest};
use super::reading::{Ending, Reading, Step};
use super::source::Source;
use super::store::Entry;
use super::task::{TICK, Task, nanos};
use super::text::SHORT_QUIET;
use super::twins::{self, Claim};

/// What a source of files holds past a cursor.
pub struct Found {
    pub source: Source,
    pub tasks: Vec<Task>,
    pub upkeep: Advance,
    pub held: Vec<Error>,
    pub notices: Vec<String>,
    pub matched_files: usize,
    pub pause: Option<Duration>,
}

/// Finds what is new, or with `again`, everything that the files still hold.
pub fn find(source: Source, rewritten: Rewritten, cursor: &Cursor, again: bool, now: Timestamp) -> Result<Found> {
    let listing = source.list()?;
    let ledger = Ledger::new(cursor)?;
    let entries: Vec<Entry> = listing.entries.into_iter().filter(|entry| ledger.includes(entry)).collect();
    let survey = Found {
        source,
        tasks: Vec::new(),
        upkeep: Advance::default(),
        // Files that were there may be between two rotations, but a path that never was is likely misspelt.
        held: listing.faults.into_iter().chain(listing.absence.filter(|_| cursor.0.is_empty())).collect(),
        notices: Vec::new(),
        matched_files: entries.len(),
        pause: None,
    };
    let mut surveyor = Surveyor { survey, ledger: &ledger, again, rewritten, now };
    let (findings, unchanged): (Vec<Finding>, Vec<bool>) =
        entries.into_iter().map(|entry| surveyor.look(entry)).unzip();
    let whereabouts = Whereabouts::new(&findings);
    surveyor.release_marks(&findings, &whereabouts);
    let claim = |(finding, unchanged): (&Finding, bool)| match &finding.probe {
        Some(probe) => surveyor.claim_changed(finding, probe, &whereabouts),
        None => unchanged.then(|| surveyor.claim_unchanged(finding)).flatten(),
    };
    let claims = findings.iter().zip(unchanged).filter_map(claim).collect();
    let pause = findings.iter().any(|finding| surveyor.has_fresh_last_row(finding)).then_some(SHORT_QUIET);
    let mut survey = Found { pause, ..surveyor.survey };
    for claim in twins::fold(&survey.source, claims) {
        survey.admit(claim);
    }
    survey.upkeep.0.retain(|key, mark| cursor.0.get(key) != mark.as_ref());
    Ok(survey)
}

impl Found {
    /// Makes a task of a claim, unless a trial read shows that it has no row to give.
    fn admit(&mut self, Claim { task, rest, lender, .. }: Claim) {
        if let Some(lender) = lender {
            self.notices.push(task.notice(format!("it begins as {lender} does, and is read whole as another file")));
        }
        if rest != Rest::Plenty
            && let Step::End(ending) = Reading::new(&self.source, &task, None).next(&task, 1)
        {
            return self.end(&task, ending);
        }
        self.tasks.push(task);
    }

    fn end(&mut self, task: &Task, ending: Ending) {
        ending.settle(task, &mut self.upkeep, &mut self.notices, &mut self.held);
    }
}

struct Surveyor<'a> {
    survey: Found,
    ledger: &'a Ledger<'a>,
    again: bool,
    rewritten: Rewritten,
    now: Timestamp,
}

impl Surveyor<'_> {
    fn task(&self, finding: &Finding) -> Task {
        Task::new(finding.entry.clone(), Some(self.now))
    }

    /// Whether a file is CSV that was saved a moment ago, perhaps with no line end.
    fn has_fresh_last_row(&self, finding: &Finding) -> bool {
        let (source, entry) = (&self.survey.source, &finding.entry);
        let ends_its_line = || {
            let (file, mut last) = (source.store.seekable(entry)?.ok()?, [0]);
            file.read_exact_at(&mut last, entry.stat.size.checked_sub(1)?).ok().map(|()| matches!(&last, b"\n" | b"\r"))
        };
        source.format.or(format_of(&entry.name)) == Some(FileFormat::Csv)
            && self.task(finding).quiet_at(SHORT_QUIET).is_some()
            && ends_its_line() != Some(true)
    }

    /// Probes a file unless it is as its mark left it, and says whether it is.
    fn look(&mut self, entry: Entry) -> (Finding, bool) {
        let own = self.ledger.by_name(&entry.name).copied();
        let mut finding = Finding { entry, own, probe: None };
        match own.filter(|own| own.trusted && own.stat == finding.entry.stat).map(|own| own.state) {
            Some(State::Done) => return (finding, true),
            Some(State::Waits(until)) if nanos(self.now) < until => return (finding, true),
            _ => {}
        }
        let ending = match Probe::new(&self.survey.source, &finding.entry, self.ledger) {
            Ok(Ok(probe)) => {
                finding.probe = Some(probe);
                return (finding, false);
            }
            Ok(Err(stop)) => Ending::stopped(&self.task(&finding), &stop),
            Err(error) => Ending::unopened(&error),
        };
        self.survey.end(&self.task(&finding), ending);
        (finding, false)
    }

    /// Removes the marks of names that are gone, where another file now answers for their content.
    fn release_marks(&mut self, findings: &[Finding], whereabouts: &Whereabouts) {
        let present: HashSet<&str> = findings.iter().map(|finding| finding.entry.name.as_str()).collect();
        for (key, name, mark) in &self.ledger.marks {
            let is_gone = name.is_none_or(|name| !present.contains(name));
            if is_gone && whereabouts.holder(mark).is_some() {
                self.survey.upkeep.0.insert((*key).into(), None);
            }
        }
    }

    fn claim_unchanged(&mut self, finding: &Finding) -> Option<Claim> {
        let own = finding.own?;
        if self.again && own.position.length > 0 {
            let task = Task { lineage: own.lineage, floor: own.position, grew: own.grew, ..self.task(finding) };
            return Some(Claim { task, rest: Rest::Plenty, fingerprint: None, lender: None });
        }
        if own.state != State::Done {
            self.survey.notices.push(self.task(finding).notice(Ending::UNFINISHED));
        }
        None
    }

    fn claim_changed(&mut self, finding: &Finding, probe: &Probe, whereabouts: &Whereabouts) -> Option<Claim> {
        let (descent, displaced) = whereabouts.descent(finding, probe, self.ledger);
        let mut task = self.task(finding);
        task.grew = finding.own.is_some_and(|own| own.grew || task.entry.stat.size > own.stat.size);
        if let Descent::Rewritten = descent {
            return self.claim_rewritten(task, probe);
        }
        if let Some(displaced) = displaced {
            // A name that was rotated belongs to a live log.
            task.grew = true;
            self.displace(&task, &displaced, whereabouts.holder(&displaced));
        }
        let mut claim = Claim { task, rest: probe.all, fingerprint: Some(probe.fingerprint), lender: None };
        // A rotation's mark keeps it in the source until it is read.
        if displaced.is_some() || !finding.entry.matched {
            claim.task.set_mark(Position::default(), 0, State::More, &mut self.survey.upkeep);
        }
        match descent {
            Descent::Continues(found) => return self.claim_continued(claim.task, finding.own, found),
            _ if probe.may_be_partial && claim.task.quiet_at(TICK).is_some() => {
                self.survey.notices.push(claim.task.notice("it may be an unfinished copy of another file, and waits"));
                return None;
            }
            Descent::Borrows(Match { mark, .. }) => {
                claim.lender = whereabouts.keeper(&mark).map(|entry| entry.name.clone());
                claim.task.lineage = mark.lineage;
                if !self.again {
                    claim.task.start = mark.position;
                }
            }
            Descent::New | Descent::Rewritten => {}
        }
        Some(claim)
    }

    fn claim_continued(&mut self, mut task: Task, own: Option<Mark>, Match { mark, rest }: Match) -> Option<Claim> {
        (task.lineage, task.floor) = (mark.lineage, mark.position);
        let is_done = rest == Rest::Blank && mark.state == State::Done;
        if is_done {
            task.record(mark.position, State::Done, &mut self.survey.upkeep);
        } else if own.is_none_or(|own| own.position != mark.position) || !task.entry.matched {
            task.record(mark.position, State::More, &mut self.survey.upkeep);
        }
        let rest = match self.again {
            true => Rest::Plenty,
            false if is_done => return None,
            false => {
                task.start = mark.position;
                // A fault is found again by trying, so that it is reported with no window to deliver.
                if mark.state == State::Stuck { Rest::Little } else { rest }
            }
        };
        Some(Claim { task, rest, fingerprint: None, lender: None })
    }

    fn claim_rewritten(&mut self, mut task: Task, probe: &Probe) -> Option<Claim> {
        if !self.again && self.rewritten == Rewritten::Hold {
            let message = format!("{} has changed in a part that was already delivered", printable(task.name()));
            self.survey.held.push(Error::new(ErrorKind::Held, message).remedy(
                "Run `tailrace run PIPELINE --resend` to send the rows that the table lacks, \
                 or set `rewritten = \"send\"` in the source to send such files whole.",
            ));
            return None;
        }
        self.survey.notices.push(task.notice("it was rewritten, and is read whole"));
        task.all_or_nothing = self.again;
        Some(Claim { task, rest: probe.all, fingerprint: Some(probe.fingerprint), lender: None })
    }

    /// Accounts for content that has left a name which another file now has.
    fn displace(&mut self, task: &Task, displaced: &Mark, holder: Option<&Entry>) {
        let notice = match holder {
            Some(holder) if is_numbered(&holder.name) => return,
            Some(holder) => format!("it is another file now; what it held is in {}", holder.name),
            None => {
                self.survey.upkeep.0.insert(past_key(displaced), Some(displaced.encode()));
                if is_numbered(task.name()) {
                    return;
                }
                "another known file has taken its place".into()
            }
        };
        self.survey.notices.push(task.notice(notice));
    }
}
