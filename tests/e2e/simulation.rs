//! A year of the real scheduler, store and connector on an injected clock, against a model that shares no code with them.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use jiff::civil::{Date, date};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ToSpan};
use tailrace::model::{BackfillStatus, Run, RunKind, RunStatus};
use tailrace::{BackfillRequest, RunOptions, Service};

use crate::harness::{Clock, Kind, Project, Random, event_at};

const MINUTE: SignedDuration = SignedDuration::from_mins(1);
/// The days on which New York or Lord Howe change their clocks.
const CHANGES: [Date; 4] = [date(2027, 3, 14), date(2027, 4, 4), date(2027, 10, 3), date(2027, 11, 7)];

#[derive(Clone, Copy, Debug)]
enum Plan {
    Hours(i64),
    Daily(i8, i8),
    /// At a minute of two hours, on weekdays.
    Twice(i8, [i8; 2]),
}

/// The first three fall in the times that the clock changes skip or repeat.
const PLANS: [Plan; 7] = [
    Plan::Daily(2, 15),
    Plan::Daily(1, 45),
    Plan::Daily(2, 0),
    Plan::Daily(23, 59),
    Plan::Hours(17),
    Plan::Hours(49),
    Plan::Twice(30, [1, 14]),
];

impl Plan {
    fn setting(self) -> String {
        match self {
            Self::Hours(hours) => format!("schedule = {{ every = \"{hours}h\" }}"),
            Self::Daily(hour, minute) => format!("schedule = {{ at = \"{hour:02}:{minute:02}\" }}"),
            Self::Twice(minute, [first, second]) => {
                format!("schedule = {{ cron = \"{minute} {first},{second} * * 1-5\" }}")
            }
        }
    }

    /// The first trigger after `time`, found by watching the wall clock minute by minute: a time of day fires when the
    /// clock first shows it or any later time.
    fn next(self, created: Timestamp, zone: &TimeZone, time: Timestamp) -> Timestamp {
        let (minute, hours, weekdays) = match self {
            Self::Hours(hours) => return created.series(hours.hours()).find(|&trigger| trigger > time).unwrap(),
            Self::Daily(hour, minute) => (minute, vec![hour], 7),
            Self::Twice(minute, hours) => (minute, hours.into(), 5),
        };
        let start = Timestamp::from_second(time.as_second() / 60 * 60).unwrap() - MINUTE * 180;
        let mut shown = zone.to_datetime(start);
        let mut fires = |at: Timestamp| {
            let (before, wall) = (shown, zone.to_datetime(at));
            shown = shown.max(wall);
            let mut times = hours.iter().map(|&hour| wall.date().at(hour, minute, 0, 0));
            wall.weekday().to_monday_one_offset() <= weekdays && times.any(|wanted| before < wanted && wanted <= wall)
        };
        start.series(1.minute()).find(|&at| fires(at) && at > time).unwrap()
    }
}

struct World {
    project: Project,
    zone: TimeZone,
    clock: Clock,
    random: Random,
    plan: Plan,
    created: Timestamp,
    /// The runs so far, and the trigger that the next sync must serve.
    runs: Vec<Run>,
    trigger: Timestamp,
    /// The day of each event of the history, by id.
    history: Vec<Date>,
    events: u64,
    /// The events that sync or a finished backfill owes.
    owed: BTreeSet<u64>,
}

impl World {
    /// Lets the service work, and checks that it synced exactly if a trigger was due.
    async fn settle(&mut self, service: &mut Service) {
        let (runs, now) = (self.clock.settle(service).await, self.clock.now());
        assert!(runs.iter().all(|run| run.status == RunStatus::Succeeded), "{runs:?}");
        let syncs = runs.iter().filter(|run| run.kind == RunKind::Sync).count();
        assert_eq!(
            syncs,
            usize::from(self.trigger <= now),
            "at {now}, under {:?}, with {} due",
            self.plan,
            self.trigger
        );
        self.runs.extend(runs);
        self.expect();
        assert_eq!(service.next_due(), Some(self.trigger), "at {now}, under {:?}", self.plan);
    }

    fn expect(&mut self) {
        let last = self.runs.iter().rfind(|run| run.kind == RunKind::Sync).unwrap();
        self.trigger = self.plan.next(self.created, &self.zone, last.started_at);
    }

    /// Adds an event, which may be days late.
    fn arrive(&mut self) {
        self.project.add(event_at(self.events, self.clock.now() - MINUTE * self.random.below(7000) as i32));
        self.owed.insert(self.events);
        self.events += 1;
    }

    async fn edit(&mut self, service: &mut Service, plan: Plan) {
        self.project.edit(&self.plan.setting(), &plan.setting());
        service.reload(self.project.config()).await.unwrap();
        self.plan = plan;
        self.expect();
    }

    /// Asks for a backfill, and may cut it off after a window, to cancel it or to leave it for a restart.
    async fn backfill(&mut self, service: &Service) {
        let (engine, first) = (service.engine(), self.history[0] + (self.random.below(40) as i64).days());
        let dates = (first, first + (self.random.below(5) as i64).days());
        let request = BackfillRequest { dates: Some(dates), replace: self.random.below(3) == 0, allow_loss: false };
        engine.backfill("events", request).await.unwrap();
        let cut_off = RunOptions { interrupt: Arc::new(AtomicBool::new(true)), ..RunOptions::default() };
        let mut last = dates.1;
        if self.random.below(2) == 0 {
            engine.run("events", &cut_off).await.unwrap();
            let backfill = engine.standing("events").await.unwrap().backfill.unwrap();
            if backfill.status == BackfillStatus::Active && self.random.below(2) == 0 {
                engine.cancel_backfill("events").await.unwrap();
                last = self
                    .zone
                    .to_datetime(Timestamp::from_microsecond(backfill.done_until.unwrap() - 1).unwrap())
                    .date();
            }
        }
        self.owed.extend((0..).zip(&self.history).filter(|(_, day)| (first..=last).contains(day)).map(|(id, _)| id));
    }
}

async fn simulate(zone: &str, seed: u64) {
    let (clock, plan) = (Clock::at("2027-02-01T00:07:11Z"), PLANS[0]);
    let settings = format!(
        "start = \"now\"\n{}\n[project]\ntimezone = \"{zone}\"\nwindow_size = 150\nhistory = \"30d\"",
        plan.setting()
    );
    let (project, zone, created) =
        (Project::with(Kind::Sqlite, "events", &settings), TimeZone::get(zone).unwrap(), clock.now());
    let times: Vec<Timestamp> = (0..90).map(|id| created - SignedDuration::from_hours(1200 - id * 11)).collect();
    project.add((0..).zip(&times).map(|(id, time)| event_at(id, time)).collect::<String>());
    let history: Vec<Date> = times.iter().map(|&time| zone.to_datetime(time).date()).collect();
    let (events, random, runs, owed) = (history.len() as u64, Random(seed), Vec::new(), BTreeSet::new());
    let mut world = World {
        project,
        zone,
        clock: clock.clone(),
        random,
        plan,
        created,
        runs,
        trigger: created,
        history,
        events,
        owed,
    };
    let mut service = Service::start(clock.engine(&world.project)).await.unwrap();

    while clock.now() < created + SignedDuration::from_hours(366 * 24) {
        world.settle(&mut service).await;
        let today = world.zone.to_datetime(clock.now()).date();
        if CHANGES.iter().any(|&change| (change - 4.days()..=change).contains(&today)) {
            if !matches!(world.plan, Plan::Daily(1 | 2, _)) {
                let plan = *world.random.pick(&PLANS[..3]);
                world.edit(&mut service, plan).await;
            }
            // A look just before the trigger, and one within the repeated hour that may follow it.
            for time in [world.trigger - MINUTE, world.trigger, world.trigger + MINUTE * 61] {
                clock.set(time.max(clock.now()));
                world.settle(&mut service).await;
            }
            continue;
        }
        if world.random.below(2) == 0 {
            world.arrive();
        }
        let wait = world.trigger.duration_since(clock.now());
        clock.set(clock.now() + wait / 100 * world.random.below(100) as i32);
        match world.random.below(20) {
            0 | 1 => {
                let plan = *world.random.pick(&PLANS);
                world.edit(&mut service, plan).await;
            }
            2 | 3 => world.backfill(&service).await,
            _ => clock.set(world.trigger),
        }
        if world.random.below(12) == 0 {
            drop(service);
            clock.set(clock.now() + MINUTE * world.random.below(4000) as i32);
            service = Service::start(clock.engine(&world.project)).await.unwrap();
        }
    }
    world.settle(&mut service).await;
    clock.set(world.trigger);
    world.settle(&mut service).await;
    world.project.assert_events(world.owed.iter().copied());

    let kept = service.engine().runs(None, 10_000).await.unwrap();
    assert!(world.runs.len() > 250 && world.runs.iter().any(|run| run.kind == RunKind::Backfill));
    assert!(
        kept.len() < 100 && kept.iter().all(|run| clock.now().duration_since(run.started_at).as_hours() <= 30 * 24)
    );
    assert!(service.engine().days(None, 400).await.unwrap().len() > 200, "daily totals outlive runs");
}

#[tokio::test]
async fn a_year_in_new_york() {
    simulate("America/New_York", 1).await;
}

#[tokio::test]
async fn a_year_on_lord_howe() {
    simulate("Australia/Lord_Howe", 2).await;
}

#[tokio::test]
async fn a_year_in_kolkata() {
    simulate("Asia/Kolkata", 3).await;
}
