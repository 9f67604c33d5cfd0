//! A loopback HTTP server that, unlike ready-made mocks, can drop a connection or leave it hanging.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub query: HashMap<String, String>,
    /// With names in lower case.
    pub headers: HashMap<String, String>,
    pub text: String,
    /// Null unless the text is JSON.
    pub body: Value,
    pub arrived: Instant,
}

#[derive(Clone, Debug)]
pub enum Reply {
    Json(u16, Value),
    Html(u16),
    Drop,
    /// Until the client gives up.
    Hang,
}

pub struct Server {
    address: SocketAddr,
    requests: Arc<Mutex<Vec<Request>>>,
    closed: Arc<AtomicBool>,
}

impl Server {
    pub fn start(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { address: listener.local_addr().unwrap(), requests: Arc::default(), closed: Arc::default() };
        let (answer, requests, closed) = (Arc::new(answer), server.requests.clone(), server.closed.clone());
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten().take_while(|_| !closed.load(Ordering::SeqCst)) {
                let (answer, requests) = (answer.clone(), requests.clone());
                std::thread::spawn(move || {
                    let request = read(&stream)?;
                    let reply = answer(&request);
                    requests.lock().unwrap().push(request);
                    write(&mut stream, reply).ok()
                });
            }
        });
        server
    }

    pub fn host(&self) -> String {
        self.address.to_string()
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Those whose answer is settled.
    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.closed.store(true, Ordering::SeqCst);
        let _ = TcpStream::connect(self.address);
    }
}

/// A loopback port that is held, so that nothing else can listen on it, and that refuses connections.
pub fn closed_port() -> (tokio::net::TcpSocket, String) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let host = socket.local_addr().unwrap().to_string();
    (socket, host)
}

fn read(stream: &TcpStream) -> Option<Request> {
    let mut reader = BufReader::new(stream);
    let head: Vec<String> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let mut words = head.first()?.split(' ');
    let (method, url) = (words.next()?, reqwest::Url::parse(&format!("http://mock{}", words.next()?)).ok()?);
    let headers = head[1..].iter().filter_map(|line| line.split_once(':'));
    let headers: HashMap<_, _> = headers.map(|(name, value)| (name.to_lowercase(), value.trim().to_owned())).collect();
    let mut text = String::new();
    let length = headers.get("content-length").map_or(0, |length| length.parse().unwrap());
    reader.take(length).read_to_string(&mut text).ok()?;
    Some(Request {
        method: method.to_owned(),
        path: url.path().replace("%3A", ":").replace("%20", " "),
        query: url.query_pairs().into_owned().collect(),
        headers,
        body: serde_json::from_str(&text).unwrap_or_default(),
        text,
        arrived: Instant::now(),
    })
}

fn write(stream: &mut TcpStream, reply: Reply) -> std::io::Result<()> {
    let (status, kind, body) = match reply {
        Reply::Json(status, body) => (status, "application/json", body.to_string()),
        Reply::Html(status) => (status, "text/html", format!("<html><h1>Error {status}</h1></html>")),
        Reply::Drop => return Ok(()),
        Reply::Hang => return stream.read(&mut [0]).map(drop),
    };
    let head = format!("content-type: {kind}\r\ncontent-length: {}\r\nconnection: close", body.len());
    // Google's client takes a machine's token only from a server that says this.
    stream.write_all(format!("HTTP/1.1 {status} Reply\r\nmetadata-flavor: Google\r\n{head}\r\n\r\n{body}").as_bytes())
}
