//! As much of S3 as CISS uses, in memory and on loopback, with faults on request.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};

use chrono::{DateTime, Utc};

pub struct Request {
    pub method: String,
    pub key: String,
    query: HashMap<String, String>,
    pub headers: HashMap<String, String>,
    body: Vec<u8>,
}

pub enum Fault {
    /// Refuses, and quotes the request's headers as S3 does.
    Refuse(u16),
    /// Does what was asked, then runs this, and then answers with an error.
    LoseReply(Box<dyn FnOnce() + Send>),
}

pub struct Object {
    pub bytes: Vec<u8>,
    pub modified: DateTime<Utc>,
    tag: String,
}

type Faults = Box<dyn FnMut(&Request) -> Option<Fault> + Send>;
type Response = (u16, String, Vec<u8>);

#[derive(Default)]
pub struct State {
    pub objects: BTreeMap<String, Object>,
    /// The parts of each unfinished upload.
    pub uploads: HashMap<String, BTreeMap<u32, Vec<u8>>>,
    pub requests: usize,
    pub bytes_sent: usize,
    pub ignores_conditions: bool,
    pub faults: Option<Faults>,
}

#[derive(Clone)]
pub struct Server {
    pub endpoint: String,
    state: Arc<Mutex<State>>,
}

impl Server {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { endpoint: format!("http://{}", listener.local_addr().unwrap()), state: Arc::default() };
        let serving = server.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let server = serving.clone();
                std::thread::spawn(move || server.serve(&stream));
            }
        });
        server
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn fail(&self, faults: impl FnMut(&Request) -> Option<Fault> + Send + 'static) {
        self.state().faults = Some(Box::new(faults));
    }

    fn serve(&self, mut stream: &TcpStream) -> Option<()> {
        let mut reader = BufReader::new(stream);
        loop {
            let request = read_request(&mut reader)?;
            let fault = self.state().faults.as_mut().and_then(|faults| faults(&request));
            let (status, headers, body) = match fault {
                None => self.state().answer(request),
                Some(Fault::Refuse(status)) => {
                    xml(status, format!("<Error><Code>Refused</Code>{:?}</Error>", request.headers))
                }
                Some(Fault::LoseReply(meanwhile)) => {
                    self.state().answer(request);
                    meanwhile();
                    xml(500, String::new())
                }
            };
            let head = format!("HTTP/1.1 {status} S3\r\n{headers}Content-Length: {}\r\n\r\n", body.len());
            stream.write_all(&[head.as_bytes(), &body].concat()).ok()?;
        }
    }
}

fn read_request(reader: &mut BufReader<&TcpStream>) -> Option<Request> {
    let decoded = |text: &str| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
    let lines: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let (method, rest) = lines.first()?.split_once(' ')?;
    let target = rest.split_once(' ')?.0.strip_prefix("/lake")?;
    let (key, query) = target.split_once('?').unwrap_or((target, ""));
    let query = query.split('&').map(|pair| pair.split_once('=').unwrap_or((pair, "")));
    let headers = lines.iter().filter_map(|line| line.split_once(": "));
    let headers: HashMap<_, _> = headers.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
    let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body).ok()?;
    let query = query.map(|(name, value)| (name.to_owned(), decoded(&value.replace('+', " ")))).collect();
    Some(Request { method: method.into(), key: decoded(key.trim_start_matches('/')), query, headers, body })
}

fn xml(status: u16, body: String) -> Response {
    (status, "ETag: \"part\"\r\n".into(), body.into_bytes())
}

impl State {
    fn answer(&mut self, Request { method, key, query, headers, body }: Request) -> Response {
        self.requests += 1;
        match (method.as_str(), query.contains_key("uploadId")) {
            ("GET", _) if key.is_empty() => self.list(&query["prefix"]),
            ("GET", _) => self.get(&key, headers.get("range")),
            ("PUT", false) => {
                let tag = self.objects.get(&key).map(|object| &object.tag);
                let unmet = headers.get("if-match").is_some_and(|wanted| Some(wanted) != tag)
                    || headers.contains_key("if-none-match") && tag.is_some();
                if unmet && !self.ignores_conditions { xml(412, String::new()) } else { self.put(key, body) }
            }
            ("POST", false) => {
                self.uploads.insert(key, BTreeMap::new());
                xml(200, "<Result><UploadId>1</UploadId></Result>".into())
            }
            ("PUT", true) => {
                self.uploads.entry(key).or_default().insert(query["partNumber"].parse().unwrap(), body);
                xml(200, String::new())
            }
            ("POST", true) => {
                let parts: Vec<_> = self.uploads.remove(&key).unwrap().into_values().collect();
                self.put(key, parts.concat())
            }
            (_, upload) => {
                _ = if upload { self.uploads.remove(&key).is_some() } else { self.objects.remove(&key).is_some() };
                xml(204, String::new())
            }
        }
    }

    fn put(&mut self, key: String, bytes: Vec<u8>) -> Response {
        self.objects.insert(key, Object { bytes, modified: Utc::now(), tag: format!("\"{}\"", self.requests) });
        xml(200, "<Result><ETag>whole</ETag></Result>".into())
    }

    fn get(&mut self, key: &str, range: Option<&String>) -> Response {
        let Some(Object { bytes, modified, tag }) = self.objects.get(key) else { return xml(404, String::new()) };
        let headers = format!("ETag: {tag}\r\nLast-Modified: {}\r\n", modified.to_rfc2822());
        let Some((first, last)) = range.and_then(|range| range.strip_prefix("bytes=")?.split_once('-')) else {
            return (200, headers, bytes.clone());
        };
        let (first, last): (usize, _) = (first.parse().unwrap(), (bytes.len() - 1).min(last.parse().unwrap()));
        self.bytes_sent += last + 1 - first;
        (206, format!("{headers}Content-Range: bytes {first}-{last}/{}\r\n", bytes.len()), bytes[first..=last].into())
    }

    fn list(&self, prefix: &str) -> Response {
        let entry = |(key, Object { bytes, modified, .. }): (&String, &Object)| {
            let (size, time) = (bytes.len(), modified.to_rfc3339());
            Some(match key.strip_prefix(prefix)?.split_once('/') {
                Some((folder, _)) => format!("<CommonPrefixes><Prefix>{prefix}{folder}/</Prefix></CommonPrefixes>"),
                None => {
                    format!(
                        "<Contents><Key>{key}</Key><Size>{size}</Size><LastModified>{time}</LastModified></Contents>"
                    )
                }
            })
        };
        let entries: BTreeSet<_> = self.objects.iter().filter_map(entry).collect();
        xml(200, format!("<ListBucketResult>{}</ListBucketResult>", String::from_iter(entries)))
    }
}
