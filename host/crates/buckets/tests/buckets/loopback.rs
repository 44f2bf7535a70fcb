//! A small HTTP server on loopback, on which the mock and the relay are built.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

/// A request's line and headers. No request here has a body.
#[derive(Clone)]
pub struct Head(pub String);

impl Head {
    pub fn target(&self) -> &str {
        self.0.split(' ').nth(1).unwrap()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.0.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }
}

pub struct Server {
    pub url: String,
    heads: Arc<Mutex<Vec<Head>>>,
}

impl Server {
    /// Answers one request on each connection. `answer` is told how many came before it.
    pub fn start(answer: impl Fn(usize, &Head, &mut TcpStream) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), heads: Arc::default() };
        let (heads, answer) = (server.heads.clone(), Arc::new(answer));
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
                let head = Head(lines.map(|line| line + "\r\n").collect());
                let (answer, mut heads) = (answer.clone(), heads.lock().unwrap());
                let earlier = heads.len();
                heads.push(head.clone());
                thread::spawn(move || answer(earlier, &head, &mut stream));
            }
        });
        server
    }

    /// Gives every request the same answer.
    pub fn always(status: u16, headers: &str, body: &str) -> Self {
        let (headers, body) = (headers.to_owned(), body.to_owned());
        Self::start(move |_, _, stream| respond(stream, status, &headers, body.as_bytes()))
    }

    pub fn heads(&self) -> Vec<Head> {
        self.heads.lock().unwrap().clone()
    }
}

/// Each of `headers` ends in a line break.
pub fn respond(stream: &mut TcpStream, status: u16, headers: &str, body: &[u8]) {
    let head = format!("HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n{headers}\r\n", body.len());
    stream.write_all(&[head.as_bytes(), body].concat()).ok();
}

pub fn error_document(code: &str, message: &str) -> String {
    format!("<?xml version='1.0'?><Error><Code>{code}</Code><Message>{message}</Message></Error>")
}
