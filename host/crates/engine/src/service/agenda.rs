//! Which of the pipelines that are due may start. Nothing here does I/O or reads a clock.

use std::collections::HashMap;

use jiff::Timestamp;

use crate::config::{Config, Pipeline};

/// What a run occupies until it ends.
#[derive(Clone, Debug)]
pub struct Seat {
    connections: Vec<String>,
    /// Commits to one table are serial.
    table: (String, String),
    failing: bool,
}

/// A pipeline that waits for a run.
pub struct Waiting<'a> {
    pub pipeline: &'a Pipeline,
    pub due: Timestamp,
    pub failing: bool,
}

/// Seats for as many as the limits allow, the longest overdue first.
///
/// A failing pipeline may hang until a timeout, so those come last, and together take at most half of the seats.
pub fn admit<'a, 'b>(
    config: &Config,
    mut waiting: Vec<Waiting<'a>>,
    taken: impl Iterator<Item = &'b Seat>,
) -> Vec<(&'a Pipeline, Seat)> {
    let mut seats: Vec<Seat> = taken.cloned().collect();
    let limit = config.project.concurrency;
    let mut admitted = Vec::new();
    waiting.sort_by_key(|waiting| (waiting.failing, waiting.due));
    let mut in_use: HashMap<String, usize> = HashMap::new();
    seats.iter().flat_map(|seat| &seat.connections).for_each(|name| *in_use.entry(name.clone()).or_default() += 1);
    for Waiting { pipeline, failing, .. } in waiting {
        if seats.len() >= limit || (failing && seats.iter().filter(|seat| seat.failing).count() >= limit.div_ceil(2)) {
            break;
        }
        let is_full = |name| {
            let limit = config.connections.get(name).map_or(1, |connection| connection.concurrency);
            in_use.get(name).is_some_and(|&used| used >= limit)
        };
        if pipeline.connections().any(is_full) {
            continue;
        }
        let table = (pipeline.destination.clone(), pipeline.shape.table.name.to_lowercase());
        if seats.iter().any(|seat| seat.table == table) {
            continue;
        }
        let seat = Seat { connections: pipeline.connections().map(String::from).collect(), table, failing };
        seat.connections.iter().for_each(|name| *in_use.entry(name.clone()).or_default() += 1);
        seats.push(seat.clone());
        admitted.push((pipeline, seat));
    }
    admitted
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Pipelines are given as a connection's letter and a table's digit, with `!` if failing, and fall due in order.
    fn admitted(pipelines: &str) -> String {
        let mut text = "[project]\nconcurrency = 4\n".to_owned();
        for (name, limit) in [("a", 2), ("b", 4)] {
            text += &format!("[connections.{name}]\nconnector = 'sqlite'\nconcurrency = {limit}\n");
        }
        let words: Vec<&str> = pipelines.split(' ').collect();
        for (number, word) in words.iter().enumerate() {
            let place = format!("destination = '{}'\ntable = '{}'", &word[..1], &word[1..2]);
            text += &format!("[pipelines.{number}]\nkind = 'events'\nsource = {{ files = 'x' }}\n{place}\n");
        }
        let config = Config::parse("tailrace.toml".as_ref(), text).unwrap();
        let waiting = config.pipelines.iter().zip(&words).zip(0..).map(|((pipeline, word), second)| Waiting {
            pipeline,
            due: Timestamp::from_second(second).unwrap(),
            failing: word.ends_with('!'),
        });
        let seats = admit(&config, waiting.collect(), [].iter());
        seats.iter().map(|(pipeline, _)| words[pipeline.name.parse::<usize>().unwrap()]).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_full_connection_or_busy_table_holds_back_only_its_own() {
        assert_eq!(admitted("a1 a2 a3 b1 b1 b2 b3"), "a1 a2 b1 b2");
    }

    #[test]
    fn failing_pipelines_come_last_and_leave_seats_free() {
        assert_eq!(admitted("b1! b2! b3! b4! a1"), "a1 b1! b2!");
    }
}
