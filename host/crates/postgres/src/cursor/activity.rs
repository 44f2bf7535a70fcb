//! What may still commit: the server's clock, and its open transactions.

use tailrace_model::{Result, count, printable};

use super::clock::{SECOND, Tick};
use crate::connect::{APPLICATION, Session, get};

/// A transaction that has been open for longer than this is reported.
const OLD: i64 = 300 * SECOND;

pub struct Activity {
    /// The server's clock, in microseconds since 1970.
    pub now: i64,
    /// The start and the name of the oldest transaction that could write, of those that this role can see.
    oldest: Option<(i64, String)>,
}

impl Activity {
    /// Comes before the snapshot: a transaction that ends between the two is then in one of them at least.
    pub fn read(session: &Session) -> Result<Self> {
        let row = session.row(&format!(
            "SELECT now(), open.* FROM (SELECT) AS one LEFT JOIN (
                SELECT xact_start AS since, 'the transaction of process ' || pid AS name
                FROM pg_catalog.pg_stat_activity
                WHERE datname = current_database() AND pid <> pg_backend_pid() AND xact_start IS NOT NULL
                    AND backend_type NOT IN ('autovacuum worker', 'walsender', 'parallel worker')
                    AND (backend_xid IS NOT NULL OR application_name NOT IN ('{APPLICATION}', 'pg_dump'))
                    AND pid NOT IN (SELECT pid FROM pg_catalog.pg_stat_progress_vacuum)
                UNION ALL
                SELECT prepared, 'the prepared transaction ' || quote_literal(gid)
                FROM pg_catalog.pg_prepared_xacts WHERE database = current_database()
                ORDER BY 1 LIMIT 1
            ) AS open ON true"
        ))?;
        let since = get::<Option<Tick>>(&row, 1)?.map(|since| since.0);
        Ok(Self { now: get::<Tick>(&row, 0)?.0, oldest: since.zip(get(&row, 2)?) })
    }

    /// The earliest time that the server's clock can have given a row which is yet to commit.
    pub fn open_since(&self) -> i64 {
        self.oldest.as_ref().map_or(self.now, |(since, _)| self.now.min(*since))
    }

    pub fn notice(&self) -> Option<String> {
        let (since, name) = self.oldest.as_ref().filter(|(since, _)| self.now - since > OLD)?;
        let age = count(((self.now - since) / (60 * SECOND)).unsigned_abs(), "minute");
        Some(format!(
            "Rows of the last {age} wait for {}, which is still open. End it if it is stuck.",
            printable(name)
        ))
    }
}

/// Transaction ids, which any role can read, on a replica too. They tell that a writer is open, but not since when.
#[derive(Clone, Copy)]
pub struct Writers {
    /// Every transaction below this had ended when the snapshot was taken.
    pub oldest: i64,
    /// Every transaction that had written by then is below this.
    pub next: i64,
}

impl Writers {
    pub fn read(session: &Session) -> Result<Self> {
        // A snapshot's xmax follows the last id to end, not the last to begin; its age is the distance to that one.
        let row = session.row(
            "SELECT low, high + greatest(age((high % 4294967296)::text::xid), 0) FROM txid_current_snapshot() AS taken,
                txid_snapshot_xmin(taken) AS low, txid_snapshot_xmax(taken) AS high",
        )?;
        Ok(Self { oldest: get(&row, 0)?, next: get(&row, 1)? })
    }

    /// Whether all who were writing have ended, given the `next` of that time. One from the future is another server's.
    pub fn have_ended(self, next_then: i64) -> bool {
        next_then <= self.oldest || next_then > self.next
    }
}

/// Whether this role can see when other sessions' transactions began, in words for the connection test.
pub fn visibility(session: &Session) -> Result<String> {
    let row = session.row(
        "SELECT pg_is_in_recovery(), current_setting('track_activities')::bool,
            pg_has_role('pg_read_all_stats', 'USAGE'), quote_ident(current_user)",
    )?;
    let (cause, cure) = match (get(&row, 0)?, get(&row, 1)?, get(&row, 2)?) {
        (false, true, true) => return Ok("this role sees when other sessions' transactions began".into()),
        (true, ..) => ("a replica can't see the primary's transactions", "raise `settle`".into()),
        (_, false, _) => ("the server doesn't track transactions", "turn on `track_activities`".into()),
        _ => (
            "this role can't see when other roles' transactions began",
            format!("run: GRANT pg_read_all_stats TO {};", printable(get(&row, 3)?)),
        ),
    };
    Ok(format!("{cause}, so rows that commit late are found by recounting and repaired; for fewer repairs, {cure}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_old_transaction_is_reported() {
        let aged = |seconds: i64| Activity { now: seconds * SECOND, oldest: Some((0, "process 7".into())) }.notice();
        assert_eq!(aged(10), None);
        assert!(aged(3600).unwrap().starts_with("Rows of the last 60 minutes wait for process 7"));
    }
}
