//! Telling a few bad rows from a wrong mapping, which would set a whole source aside and move the cursor past it.

use tailrace_model::{Error, Reject, Result, Tally, count};

/// Below this many rows, a majority of bad ones may be chance.
const SAMPLE: u64 = 100;
/// Past this many bad rows, a read is judged without waiting for its end.
const PATIENCE: u64 = 100_000;

pub struct Fit<'a> {
    pub pipeline: &'a str,
    /// Whether the pipeline has never sent a row.
    pub first_run: bool,
    pub allow_rejects: bool,
    pub example: Option<Reject>,
}

impl Fit<'_> {
    pub fn judge_so_far(&self, tally: &Tally) -> Result<()> {
        if tally.rejected < PATIENCE { Ok(()) } else { self.judge(tally) }
    }

    pub fn judge(&self, tally: &Tally) -> Result<()> {
        let fitting = tally.rows + tally.filtered + tally.passed_over;
        let total = fitting + tally.rejected;
        let wrong = (self.first_run && fitting == 0) || (total >= SAMPLE && tally.rejected > fitting);
        let Some(example) = self.example.as_ref().filter(|_| wrong && !self.allow_rejects) else { return Ok(()) };
        let share = match (fitting, total) {
            (_, 1) => "the only row doesn't fit".into(),
            (0, _) => format!("none of {} fit", count(total, "row")),
            _ => format!("{} of {total} don't fit", count(tally.rejected, "row")),
        };
        let (place, reason) = (example.place(), &example.reason);
        Err(Error::data(format!("the mapping looks wrong, as {share}. The first is {place}: {reason}")).remedy(
            format!(
                "They have not been passed over. `tailrace preview {0}` shows the fields and their mapping. To \
                 set these rows aside and deliver the rest, add --allow-rejects.",
                self.pipeline
            ),
        ))
    }
}
