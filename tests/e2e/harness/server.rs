//! `tailrace serve` as a child process.

use std::io::{Read, Write};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::Project;

/// Killed when dropped.
pub struct Server<'a> {
    project: &'a Project,
    child: Child,
}

/// Waits for something that another process is to bring about. The limit is only there to end a failing test.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !holds() {
        assert!(Instant::now() < deadline, "it never came about that {what}");
        std::thread::sleep(Duration::from_millis(100));
    }
}

impl Project {
    /// Starts a server, without waiting for it.
    pub fn serve(&self) -> Server<'_> {
        let log = std::fs::File::create(self.path("serve.log")).unwrap();
        let child = self.command("serve --listen 127.0.0.1:0 --log-format json").stderr(log).spawn().unwrap();
        Server { project: self, child }
    }
}

impl Server<'_> {
    /// Waits for a line of the log that has these words, and returns it.
    #[track_caller]
    pub fn logs(&self, words: &str) -> Value {
        let find = || {
            self.project
                .read("serve.log")
                .lines()
                .filter(|line| line.contains(words))
                .find_map(|line| line.parse().ok())
        };
        eventually(&format!("the log says {words:?}"), || find().is_some());
        find().unwrap()
    }

    /// The whole response, with its head.
    pub fn get(&self, path: &str) -> String {
        let address = self.logs("serving ")["address"].take();
        let (mut stream, mut response) =
            (std::net::TcpStream::connect(address.as_str().unwrap()).unwrap(), String::new());
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        write!(stream, "GET {path} HTTP/1.0\r\n\r\n").unwrap();
        stream.read_to_string(&mut response).unwrap();
        response
    }

    pub fn signal(&self, name: &str) {
        self.logs("serving ");
        assert!(
            Command::new("bash").args(["-c", &format!("kill -{name} {}", self.child.id())]).status().unwrap().success()
        );
    }

    /// Waits for the process to end by itself.
    pub fn exit_code(mut self) -> Option<i32> {
        eventually("the server has ended", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().code()
    }
}

impl Drop for Server<'_> {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
        if std::thread::panicking() {
            eprintln!("{}", self.project.read("serve.log"));
        }
    }
}
