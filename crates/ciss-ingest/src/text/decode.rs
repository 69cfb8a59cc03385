//! A file's bytes as text.

use std::{
    io::Read,
    sync::{Arc, OnceLock},
};

use encoding_rs::{DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::csv::count_lines;
use crate::{
    ReadOptions,
    error::{IngestError, Result},
    source::Source,
};

/// A file, with the encoding that its byte-order mark names, or else the options, or else UTF-8.
#[derive(Clone)]
pub(super) struct TextSource {
    pub source: Source,
    pub encoding: &'static Encoding,
    is_well_formed: Arc<OnceLock<bool>>,
}

impl TextSource {
    pub fn new(source: Source, options: &ReadOptions) -> Result<Self> {
        let label = options.encoding.as_deref().unwrap_or(UTF_8.name());
        let named = Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
            IngestError::Option(format!("‹encoding› {label:?} is unknown; try a name such as windows-1250"))
        })?;
        let encoding = Encoding::for_bom(&source.first_bytes()?).map_or(named, |(marked, _)| marked);
        Ok(Self { source, encoding, is_well_formed: Arc::default() })
    }

    /// The content as UTF-8, which [`Self::checked`] has yet to check.
    pub fn reader(&self) -> Result<Box<dyn Read + Send>> {
        let transcoded = Some(self.encoding).filter(|encoding| *encoding != UTF_8);
        let mut builder = DecodeReaderBytesBuilder::new();
        Ok(Box::new(builder.encoding(transcoded).utf8_passthru(true).strip_bom(true).build(self.source.content()?)))
    }

    /// Some of the reader's bytes, which start on `line`, if they are all text.
    pub fn checked(&self, bytes: Vec<u8>, line: u64) -> Result<String> {
        let undecodable = |before: &[u8]| {
            let problem = format!(
                "the text is not valid {}; correct it, or name the file's encoding, which for files from Excel \
                 in western countries is ‹encoding windows-1252›",
                self.encoding.name()
            );
            IngestError::line(&self.source.name, line + count_lines(before), problem)
        };
        let text = String::from_utf8(bytes).map_err(|e| undecodable(&e.as_bytes()[..e.utf8_error().valid_up_to()]))?;
        // The decoder puts this character where it fails, but a file may also hold it.
        if self.encoding != UTF_8
            && let Some(at) = text.find(char::REPLACEMENT_CHARACTER)
            && !self.is_well_formed()
        {
            return Err(undecodable(&text.as_bytes()[..at]));
        }
        Ok(text)
    }

    fn is_well_formed(&self) -> bool {
        *self.is_well_formed.get_or_init(|| self.source.content().is_ok_and(|bytes| decodes(bytes, self.encoding)))
    }

    /// The fingerprint that tables know the file by, given that of its text.
    pub fn fingerprint(&self, of_text: u128) -> Result<u128> {
        if [UTF_8, UTF_16LE, UTF_16BE].contains(&self.encoding) { Ok(of_text) } else { self.source.content_hash() }
    }
}

fn decodes(mut bytes: impl Read, encoding: &'static Encoding) -> bool {
    let mut decoder = encoding.new_decoder_without_bom_handling();
    let mut input = [0; 4096];
    // No byte becomes more than three, so the output is never full.
    let mut output = [0; 4 * 4096];
    while let Ok(length) = bytes.read(&mut input) {
        let (outcome, ..) = decoder.decode_to_utf8_without_replacement(&input[..length], &mut output, length == 0);
        if length == 0 || outcome != DecoderResult::InputEmpty {
            return outcome == DecoderResult::InputEmpty;
        }
    }
    false
}
