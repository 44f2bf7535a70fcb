//! A small HTTP/1.1 server on loopback that records what it is sent.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Mutex};

use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

#[derive(Clone, Debug, Default)]
pub struct Seen {
    pub method: String,
    pub path: String,
    pub headers: BTreeMap<String, String>,
    pub body: String,
    /// Which connection it came on, from 0.
    pub connection: usize,
}

impl Seen {
    pub async fn read(stream: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Self> {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            if stream.read_line(&mut head).await? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        let mut start = head.split(' ').map(String::from);
        let headers = head.lines().filter_map(|line| line.split_once(": "));
        let headers: BTreeMap<_, _> = headers.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
        let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
        stream.read_exact(&mut body).await?;
        let (method, path) = (start.next().unwrap(), start.next().unwrap());
        Ok(Self { method, path, headers, body: String::from_utf8(body).unwrap(), connection: 0 })
    }
}

pub enum Reply {
    Whole(String),
    Silence,
    HangUp,
}

pub fn reply(status: u16, headers: &[(&str, &str)], body: impl ToString) -> Reply {
    let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let body = body.to_string();
    Reply::Whole(format!("HTTP/1.1 {status} Status\r\n{headers}content-length: {}\r\n\r\n{body}", body.len()))
}

type Handler = Arc<dyn Fn(&Seen) -> Reply + Send + Sync>;

#[derive(Clone)]
pub struct Server {
    pub origin: String,
    pub port: u16,
    seen: Arc<Mutex<Vec<Seen>>>,
    handler: Handler,
}

impl Server {
    pub async fn ok() -> Self {
        Self::start(|_| reply(200, &[], "ok")).await
    }

    pub async fn start(handler: impl Fn(&Seen) -> Reply + Send + Sync + 'static) -> Self {
        Self::listen(None, Arc::new(handler)).await
    }

    pub async fn ok_over(tls: TlsAcceptor) -> Self {
        Self::listen(Some(tls), Arc::new(|_| reply(200, &[], "ok"))).await
    }

    async fn listen(tls: Option<TlsAcceptor>, handler: Handler) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let origin = format!("{}://127.0.0.1:{port}", if tls.is_some() { "https" } else { "http" });
        let server = Self { origin, port, seen: Arc::default(), handler };
        let serving = server.clone();
        tokio::spawn(async move {
            for connection in 0.. {
                let ((stream, _), server, tls) = (listener.accept().await.unwrap(), serving.clone(), tls.clone());
                tokio::spawn(async move {
                    match tls {
                        Some(tls) => server.serve(tls.accept(stream).await?, connection).await,
                        None => server.serve(stream, connection).await,
                    }
                });
            }
        });
        server
    }

    async fn serve(&self, stream: impl AsyncRead + AsyncWrite + Unpin, connection: usize) -> io::Result<()> {
        let mut stream = BufReader::new(stream);
        loop {
            let request = Seen { connection, ..Seen::read(&mut stream).await? };
            self.seen.lock().unwrap().push(request.clone());
            match (self.handler)(&request) {
                Reply::Whole(text) => stream.write_all(text.as_bytes()).await?,
                Reply::Silence => std::future::pending().await,
                Reply::HangUp => return Ok(()),
            }
            stream.flush().await?;
        }
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.origin)
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }

    pub fn paths(&self) -> Vec<String> {
        self.seen().into_iter().map(|request| request.path).collect()
    }
}
