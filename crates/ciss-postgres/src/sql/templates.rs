//! The templates of `to_char`, `to_date` and `to_timestamp`, as formats of `strftime`.

use crate::failure::{Result, State, excerpt};

/// Longer patterns come before those that they begin with.
const NUMBERS: [(&str, &str); 18] = [
    ("YYYY", "%Y"),
    ("IYYY", "%G"),
    ("YY", "%y"),
    ("MM", "%m"),
    ("DDD", "%j"),
    ("DD", "%d"),
    ("HH24", "%H"),
    ("HH12", "%I"),
    ("HH", "%I"),
    ("MI", "%M"),
    ("SS", "%S"),
    ("MS", "%g"),
    ("US", "%f"),
    ("FF3", "%g"),
    ("FF6", "%f"),
    ("IW", "%V"),
    ("ID", "%u"),
    ("Q", "%q"),
];

/// These are written in the letter case of their patterns.
const NAMES: [(&str, &str); 10] = [
    ("Month", "%B"),
    ("Mon", "%b"),
    ("Day", "%A"),
    ("Dy", "%a"),
    ("AM", "%p"),
    ("PM", "%p"),
    ("am", "%P"),
    ("pm", "%P"),
    ("TZH:TZM", "%z"),
    ("OF", "%z"),
];

/// These would be read as shorter patterns in a row.
const LOOK_ALIKES: [&str; 2] = ["SSSS", "IDDD"];

fn after<'a>(text: &'a str, pattern: &str) -> Option<&'a str> {
    text.split_at_checked(pattern.len()).filter(|(start, _)| start.eq_ignore_ascii_case(pattern)).map(|(_, rest)| rest)
}

pub(super) fn as_strftime(template: &str, is_for_reading: bool) -> Result<String> {
    let mut format = String::new();
    let mut rest = template;
    while let Some(character) = rest.chars().next() {
        let unpadded = after(rest, "FM");
        let pattern = unpadded.unwrap_or(rest);
        let is_spelled_so = |name: &str| is_for_reading || pattern.starts_with(name);
        let names = NAMES.iter().filter(|(name, _)| is_spelled_so(name));
        let is_look_alike = LOOK_ALIKES.iter().any(|name| after(pattern, name).is_some());
        let known = names.chain(&NUMBERS).find_map(|(name, piece)| Some((after(pattern, name)?, piece)));
        if let Some((after, piece)) = known
            && !is_look_alike
        {
            let drops_zeros = unpadded.is_some() && "%m%j%d%H%I%M%S%V".contains(piece);
            format += &if drops_zeros { piece.replace('%', "%-") } else { piece.to_string() };
            rest = after;
        } else if let Some((quoted, after)) = rest.strip_prefix('"').and_then(|rest| rest.split_once('"')) {
            format += &quoted.replace('%', "%%");
            rest = after;
        } else if character.is_ascii_alphanumeric() && character != 'T'
            || after(rest, "TZ").or(after(rest, "TH")).or(after(rest, "TM")).is_some()
        {
            let reason = format!("not supported: the template {:?}, from {:?} on", excerpt(template), excerpt(rest));
            return Err(State::Unsupported.because(reason));
        } else {
            format += &character.to_string().replace('%', "%%");
            rest = &rest[character.len_utf8()..];
        }
    }
    Ok(format)
}
