//! Connections that break or stall, through a relay in front of the real S3 server.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use tailrace_buckets::S3;
use tailrace_model::{Bucket, ErrorKind, Network, Object};

use crate::connection::{content, numbered, open, runtime, with, wrapped};
use crate::loopback::{Head, Server};
use crate::minio::Folder;

const SIZE: usize = 2_000_000;

fn stored(test: &str, size: usize) -> (Folder, Object) {
    let folder = Folder::new(test);
    folder.put("a", &numbered(size));
    let object = folder.bucket().list(&folder.name, false).unwrap().remove(0);
    (folder, object)
}

/// Passes on a request, and at most `limit` bytes of its response.
fn relay(address: &str, head: &Head, client: &mut TcpStream, limit: u64) {
    let mut server = TcpStream::connect(address).unwrap();
    server.write_all(format!("{}connection: close\r\n\r\n", head.0).as_bytes()).unwrap();
    io::copy(&mut server.take(limit), client).ok();
}

fn through(relay: &Server, folder: &Folder, network: Network) -> Arc<dyn Bucket> {
    open(S3, with(folder.settings(), "endpoint", &relay.url), network).unwrap()
}

#[test]
fn a_download_resumes_by_range_however_often_it_breaks() {
    let (_runtime, (folder, object)) = (runtime(), stored("breaks", SIZE));
    let address = folder.address.clone();
    let server = Server::start(move |_, head, client| relay(&address, head, client, 300_000));
    assert!(content(&*through(&server, &folder, Network::default()), &object).unwrap() == numbered(SIZE));
    let heads = server.heads();
    assert!(heads.len() > 6 && heads[1..].iter().all(|head| head.header("range").is_some()));
    assert!(heads.iter().all(|head| head.header("if-match") == object.tag.as_deref()));
}

#[test]
fn a_stalled_download_is_resumed() {
    let (_runtime, (folder, object)) = (runtime(), stored("stall", SIZE));
    let address = folder.address.clone();
    let server = Server::start(move |earlier, head, client| {
        relay(&address, head, client, if earlier == 0 { 300_000 } else { u64::MAX });
        // Keeps the connection open until the client gives it up.
        io::copy(client, &mut io::sink()).ok();
    });
    let network = Network { request_timeout: Duration::from_secs(2), ..Network::default() };
    assert!(content(&*through(&server, &folder, network), &object).unwrap() == numbered(SIZE));
}

#[test]
fn an_object_replaced_during_a_break_is_never_spliced() {
    let (_runtime, (folder, object)) = (runtime(), stored("spliced", SIZE));
    let folder = Arc::new(folder);
    let writer = folder.clone();
    let server = Server::start(move |_, head, client| {
        relay(&writer.address, head, client, 300_000);
        writer.put("a", &vec![7; SIZE]);
    });
    let error = content(&*through(&server, &folder, Network::default()), &object).unwrap_err();
    assert_eq!(error.kind(), io::ErrorKind::NotFound);
}

#[test]
fn a_server_that_stays_down_fails_every_later_read() {
    let (_runtime, (folder, object)) = (runtime(), stored("down", SIZE));
    let address = folder.address.clone();
    let server = Server::start(move |earlier, head, client| {
        if earlier == 0 {
            relay(&address, head, client, 300_000);
        }
    });
    let mut reader = through(&server, &folder, Network::default()).read(&object).unwrap();
    for _ in 0..2 {
        assert_eq!(wrapped(reader.read_to_end(&mut Vec::new()).unwrap_err()).kind, ErrorKind::Retry);
    }
}

#[test]
fn a_listing_that_breaks_is_asked_for_again() {
    let (_runtime, (folder, object)) = (runtime(), stored("relisted", 1));
    let address = folder.address.clone();
    let server = Server::start(move |earlier, head, client| {
        relay(&address, head, client, [100, 700].get(earlier).copied().unwrap_or(u64::MAX));
    });
    assert_eq!(through(&server, &folder, Network::default()).list(&folder.name, true).unwrap(), [object]);
}

#[test]
fn a_download_waits_for_its_reader_and_ends_when_that_is_dropped() {
    const ENDLESS: u64 = 1 << 40;
    let (_runtime, (folder, object)) = (runtime(), stored("dropped", 1));
    let (report, sent) = mpsc::channel();
    let server = Server::start(move |_, head, client| {
        let tag = head.header("if-match").unwrap();
        write!(client, "HTTP/1.1 200 OK\r\netag: {tag}\r\ncontent-length: {ENDLESS}\r\n\r\n").unwrap();
        client.set_write_timeout(Some(Duration::from_millis(500))).unwrap();
        report.send((0..1000).take_while(|_| client.write_all(&[0; 1 << 18]).is_ok()).count()).unwrap();
        client.set_write_timeout(None).unwrap();
        io::copy(&mut io::repeat(0), client).unwrap_err();
        report.send(0).unwrap();
    });
    let mut reader = through(&server, &folder, Network::default()).read(&Object { size: ENDLESS, ..object }).unwrap();
    reader.read_exact(&mut [0; 10]).unwrap();
    assert!(sent.recv().unwrap() < 1000);
    std::thread::spawn(|| drop(reader)).join().unwrap();
    sent.recv().expect("the connection is closed");
}
