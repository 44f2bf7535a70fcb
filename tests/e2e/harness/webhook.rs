//! A loopback listener that takes alerts.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};
use std::sync::{Arc, mpsc};

use serde_json::Value;

pub struct Webhook {
    /// The `[alerts]` table that points here.
    pub config: String,
    pub status: Arc<AtomicU16>,
    bodies: mpsc::Receiver<Value>,
}

impl Webhook {
    pub fn new() -> Self {
        let (listener, status) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(AtomicU16::new(200)));
        let config = format!("[alerts]\nwebhook = \"http://{}/hook-secret\"", listener.local_addr().unwrap());
        let ((sender, bodies), answer) = (mpsc::channel(), status.clone());
        std::thread::spawn(move || {
            for stream in listener.incoming() {
                let mut reader = BufReader::new(stream.unwrap());
                let head: Vec<String> =
                    (&mut reader).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
                let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).unwrap();
                let _ = sender.send(serde_json::from_reader((&mut reader).take(length)).unwrap());
                write!(reader.get_mut(), "HTTP/1.1 {} X\r\nconnection: close\r\n\r\n", answer.load(Relaxed)).unwrap();
            }
        });
        Self { config, status, bodies }
    }

    /// The texts that have come since the last call.
    pub fn texts(&self) -> Vec<String> {
        self.bodies.try_iter().map(|body| body["text"].as_str().unwrap().into()).collect()
    }
}
