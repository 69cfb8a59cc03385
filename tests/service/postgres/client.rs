//! Just enough of the Postgres protocol to send a server anything.

use std::io::{BufReader, Read, Write};
use std::net::TcpStream;

use aws_lc_rs::{digest, hmac, pbkdf2};
use base64::prelude::{BASE64_STANDARD, Engine};

use crate::service::client::{Served, send_raw};

pub const VERSION_3: [u8; 4] = [0, 3, 0, 0];

pub fn serve(flags: &[&str]) -> Served {
    Served::start(&[&["--postgres", "127.0.0.1:0"], flags].concat())
}

/// A message that has no type, as the first of a connection.
pub fn untyped(parts: &[&[u8]]) -> Vec<u8> {
    let body = parts.concat();
    [&(body.len() as u32 + 4).to_be_bytes()[..], &body].concat()
}

pub fn message(kind: u8, parts: &[&[u8]]) -> Vec<u8> {
    [vec![kind], untyped(parts)].concat()
}

pub fn query(sql: &str) -> Vec<u8> {
    message(b'Q', &[sql.as_bytes(), b"\0"])
}

pub fn parse(name: &str, sql: &str) -> Vec<u8> {
    message(b'P', &[name.as_bytes(), b"\0", sql.as_bytes(), b"\0\0\0"])
}

/// Binds the unnamed portal to values that all have one format.
pub fn bind(statement: &str, format: u8, values: &[&[u8]]) -> Vec<u8> {
    let cells: Vec<u8> =
        values.iter().flat_map(|value| [&(value.len() as u32).to_be_bytes()[..], value].concat()).collect();
    message(b'B', &[b"\0", statement.as_bytes(), &[0, 0, 1, 0, format, 0, values.len() as u8], &cells, b"\0\0"])
}

pub fn execute(rows: u8) -> Vec<u8> {
    message(b'E', &[&[0, 0, 0, 0, rows]])
}

pub fn sync() -> Vec<u8> {
    message(b'S', &[])
}

pub struct Client {
    stream: BufReader<TcpStream>,
    /// What cancels its statements.
    pub key: Vec<u8>,
}

impl Client {
    pub fn sending(address: &str, bytes: &[u8]) -> Self {
        Self { stream: BufReader::new(send_raw(address, bytes)), key: Vec::new() }
    }

    pub fn starting(address: &str, options: &str) -> Self {
        Self::sending(address, &untyped(&[&VERSION_3, b"user\0ann\0options\0", options.as_bytes(), b"\0\0"]))
    }

    pub fn at(address: &str) -> Self {
        let mut client = Self::starting(address, "");
        assert_eq!(client.replies(), "");
        client
    }

    pub fn of(served: &Served) -> Self {
        Self::at(served.postgres.as_ref().unwrap())
    }

    pub fn send(&mut self, bytes: &[u8]) {
        self.stream.get_mut().write_all(bytes).unwrap();
    }

    /// `None` once the server has closed the connection.
    pub fn receive(&mut self) -> Option<(u8, Vec<u8>)> {
        let read = |stream: &mut BufReader<TcpStream>, bytes: &mut [u8]| match stream.read_exact(bytes) {
            Err(error) if error.kind() == std::io::ErrorKind::WouldBlock => panic!("the server says nothing"),
            outcome => outcome.ok(),
        };
        let mut head = [0; 5];
        read(&mut self.stream, &mut head)?;
        let mut body = vec![0; u32::from_be_bytes(head[1..].try_into().unwrap()) as usize - 4];
        read(&mut self.stream, &mut body).map(|()| (head[0], body))
    }

    /// The rows, notices and errors until the server is ready, then the state of any transaction, or else `closed`.
    pub fn replies(&mut self) -> String {
        let mut replies = Vec::new();
        loop {
            let Some((kind, body)) = self.receive() else {
                return [replies, vec!["closed".into()]].concat().join("; ");
            };
            let field = |key| {
                String::from_utf8_lossy(&body.split(|&byte| byte == 0).find(|field| field[0] == key).unwrap()[1..])
            };
            match kind {
                b'D' => replies.push(cells(&body[2..]).join(",")),
                b'E' => replies.push(format!("{} {}", field(b'S'), field(b'C'))),
                b'N' => replies.push(field(b'S').into()),
                b's' => replies.push("suspended".into()),
                b'K' => self.key = body,
                b'Z' if body == b"I" => return replies.join("; "),
                b'Z' => return [replies, vec![format!("in {}", char::from(body[0]))]].concat().join("; "),
                _ => {}
            }
        }
    }

    pub fn exchange(&mut self, messages: &[Vec<u8>]) -> String {
        self.send(&messages.concat());
        self.replies()
    }

    pub fn ask(&mut self, sql: &str) -> String {
        self.exchange(&[query(sql)])
    }

    /// Answers the server's request for a password.
    pub fn prove(&mut self, password: &str) -> String {
        assert_eq!(self.receive().unwrap(), (b'R', b"\0\0\0\x0aSCRAM-SHA-256\0\0".to_vec()));
        self.send(&message(b'p', &[b"SCRAM-SHA-256\0\0\0\0\x0bn,,n=,r=abc"]));
        let challenge = String::from_utf8(self.receive().unwrap().1[4..].to_vec()).unwrap();
        let [nonce, salt, rounds] = [0, 1, 2].map(|place| &challenge.split(',').nth(place).unwrap()[2..]);
        let mut salted = [0; 32];
        let salt = BASE64_STANDARD.decode(salt).unwrap();
        pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, rounds.parse().unwrap(), &salt, password.as_bytes(), &mut salted);
        let sign = |key: &[u8], text: &str| hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), text.as_bytes());
        let key = sign(&salted, "Client Key");
        let stored_key = digest::digest(&digest::SHA256, key.as_ref());
        let signature = sign(stored_key.as_ref(), &format!("n=,r=abc,{challenge},c=biws,r={nonce}"));
        let proof: Vec<u8> =
            key.as_ref().iter().zip(signature.as_ref()).map(|(key, signature)| key ^ signature).collect();
        self.exchange(&[message(b'p', &[format!("c=biws,r={nonce},p={}", BASE64_STANDARD.encode(proof)).as_bytes()])])
    }
}

fn cells(mut bytes: &[u8]) -> Vec<String> {
    let mut cells = Vec::new();
    while let Some(length) = bytes.split_off(..4) {
        let length = usize::try_from(i32::from_be_bytes(length.try_into().unwrap()));
        cells.push(
            length.map_or("NULL".into(), |length| String::from_utf8_lossy(bytes.split_off(..length).unwrap()).into()),
        );
    }
    cells
}
