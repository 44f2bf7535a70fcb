//! Writers that commit out of order, at random but repeatably, while the engine runs, crashes and backfills.

use tailrace_model::Scope;

use crate::engine::{Engine, IDLE};
use crate::server::{Db, ago};

struct Dice(u64);

impl Dice {
    fn roll(&mut self, sides: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) % sides
    }
}

fn converges(seed: u64, sees_transactions: bool) {
    println!("seed {seed}");
    let (db, mut dice) = (Db::new(), Dice(seed));
    let mut engine = Engine::new(if sees_transactions { &db.url } else { &db.reader_url });
    let writers = [db.session(), db.session(), db.session()];
    db.events(-5, -1, &ago("2 days"));
    if seed.is_multiple_of(2) {
        engine.begin(None);
    }
    let mut backup = engine.cursor.clone();
    for id in 0..200 {
        let writer = &writers[dice.roll(3) as usize];
        match dice.roll(40) {
            0..5 => drop(writer.run("BEGIN")),
            5..9 => drop(writer.run("COMMIT")),
            9 => drop(writer.run("ROLLBACK")),
            10..28 => {
                let late = ago(&format!("{} hours", dice.roll(100)));
                let stamps = ["now()", "now()", "clock_timestamp()", "date_trunc('second', now())", "NULL", &late];
                // Few times, so that most rows have twins.
                let (time, stamp) = (dice.roll(30), stamps[dice.roll(6) as usize]);
                writer.run(&format!("INSERT INTO events VALUES ({id}, to_timestamp({time} / 3000.0), {stamp})"));
            }
            28..31 => drop(writer.run(
                "UPDATE events SET received_at = now()
                WHERE id = (SELECT id FROM events WHERE received_at IS NULL LIMIT 1 FOR UPDATE SKIP LOCKED)",
            )),
            31 => drop(engine.backfill(None)),
            32 if dice.roll(2) == 0 => backup = engine.cursor.clone(),
            32 => {
                engine.cursor = backup.clone();
                engine.step(Scope::Doubtful);
            }
            _ => {
                engine.crashes = dice.roll(2) == 0;
                engine.run();
            }
        }
    }
    writers.iter().for_each(|writer| drop(writer.run("COMMIT")));
    engine.crashes = false;
    engine.run();
    engine.run();
    assert_eq!(engine.run(), IDLE);
    if seed.is_multiple_of(2) {
        engine.backfill(None);
    }
    engine.assert_equals(&db);
}

#[test]
fn the_table_ends_equal_to_the_source() {
    (0..4).for_each(|seed| converges(seed, true));
}

#[test]
fn the_table_ends_equal_to_the_source_for_a_role_that_sees_no_transactions() {
    (4..8).for_each(|seed| converges(seed, false));
}
