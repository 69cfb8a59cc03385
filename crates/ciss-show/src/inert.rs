//! Output that cannot give a terminal orders.

use std::io::{self, Write};

/// Writes control codes, other than the end of a line, as JSON's escapes. So JSON stays what it was.
pub struct Inert<W> {
    out: W,
    /// The codes from U+0080 to U+009F begin with this byte, which waits for the next.
    holds_lead: bool,
}

const C1_LEAD: u8 = 0xc2;

impl<W: Write> Inert<W> {
    /// Wraps a writer that is given UTF-8.
    pub fn new(out: W) -> Self {
        Self { out, holds_lead: false }
    }
}

impl<W: Write> Write for Inert<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut safe = Vec::with_capacity(bytes.len());
        for &byte in bytes {
            let follows_lead = std::mem::replace(&mut self.holds_lead, byte == C1_LEAD);
            match byte {
                C1_LEAD => {}
                0xa0.. if follows_lead => safe.extend([C1_LEAD, byte]),
                _ if follows_lead || (byte.is_ascii_control() && byte != b'\n') => write!(safe, "\\u{byte:04x}")?,
                _ => safe.push(byte),
            }
        }
        self.out.write_all(&safe).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_codes_are_escaped_however_the_text_is_cut() {
        let text = "a\u{1b}[2J\r\u{7f}\u{9b}£ß€\n".as_bytes();
        for size in 1..text.len() {
            let mut inert = Inert::new(Vec::new());
            text.chunks(size).for_each(|part| inert.write_all(part).unwrap());
            assert_eq!(str::from_utf8(&inert.out).unwrap(), "a\\u001b[2J\\u000d\\u007f\\u009b£ß€\n");
        }
    }
}
