//! Random histories of a rotating log, with runs that stop at any window: each row must land once.

use proptest::prelude::*;
use tailrace_model::Scope;

use crate::project::{HEADER, Project, csv_rows, events, seeded};

#[derive(Clone, Debug)]
enum Act {
    /// Adds rows, and leaves this many bytes of them unwritten for now.
    Append(u32, usize),
    Rotate {
        by_copy: bool,
        compress: bool,
    },
    Run {
        window_bytes: u64,
        windows: usize,
    },
}

fn acts() -> impl Strategy<Value = Vec<Act>> {
    let act = prop_oneof![
        4 => (1..5u32, prop_oneof![Just(0), 0..20usize]).prop_map(|(rows, late)| Act::Append(rows, late)),
        2 => any::<(bool, bool)>().prop_map(|(by_copy, compress)| Act::Rotate { by_copy, compress }),
        3 => (1..400u64, 0..4usize).prop_map(|(window_bytes, windows)| Act::Run { window_bytes, windows }),
    ];
    proptest::collection::vec(act, 1..30)
}

struct Log {
    project: Project,
    name: &'static str,
    header: &'static str,
    rotations: u32,
    unwritten: String,
}

impl Log {
    fn flush(&mut self) {
        self.project.append(self.name, std::mem::take(&mut self.unwritten));
    }

    fn rotate(&mut self, by_copy: bool, compress: bool) {
        self.flush();
        let numbered = |number: u32| format!("{}.{number}", self.name);
        for number in (1..=self.rotations).rev() {
            let suffix = if self.project.path(&numbered(number)).exists() { "" } else { ".gz" };
            self.project.rename(&(numbered(number) + suffix), &(numbered(number + 1) + suffix));
        }
        if by_copy {
            self.project.write(&numbered(1), self.project.read(self.name));
        } else {
            self.project.rename(self.name, &numbered(1));
        }
        self.project.write(self.name, self.header);
        if compress {
            self.project.compress(&numbered(1));
        }
        self.rotations += 1;
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn every_row_of_a_rotating_log_lands_once(acts in acts(), is_csv: bool, by_name: bool) {
        let (name, header) = if is_csv { ("log.csv", HEADER) } else { ("log.ndjson", "") };
        let mut project = Project::with(name, header);
        project.quiet = jiff::SignedDuration::from_mins(1);
        project.files.pattern = if by_name { name } else { "." }.into();
        project.run();
        let mut log = Log { project, name, header, rotations: 0, unwritten: String::new() };
        let (mut written, mut sent) = (0, Vec::new());
        for act in acts {
            match act {
                Act::Append(rows, late) => {
                    let numbers = written..written + rows;
                    log.unwritten += &if is_csv { csv_rows(numbers) } else { events(numbers) };
                    let rest = log.unwritten.split_off(log.unwritten.len() - late);
                    log.flush();
                    (log.unwritten, written) = (rest, written + rows);
                }
                Act::Rotate { by_copy, compress } => log.rotate(by_copy, compress),
                Act::Run { window_bytes, windows } => {
                    log.project.options.window_bytes = Some(window_bytes);
                    sent.extend(log.project.deliver(Scope::New, windows).numbers());
                }
            }
        }
        log.flush();
        sent.extend(log.project.run().numbers());
        let mut all = log.project.deliver(Scope::All, usize::MAX).numbers();
        sent.extend(log.project.run().numbers());
        sent.sort_unstable();
        all.sort_unstable();
        prop_assert_eq!(&sent, &Vec::from_iter(0..written));
        prop_assert_eq!(all, sent);
    }
}
