//! The ways in which a cell calls its row a total or a balance.

use crate::{names::listed, value::date::month_named};

const TOTAL_WORDS: &str = "total totals subtotal subtotals totaal subtotaal totale totales totalt totaux sum summe \
    somme suma summa gesamt gesamtsumme gesamtbetrag gesamtergebnis insgesamt zwischensumme result ergebnis";
const BALANCE_WORDS: &str = "balance balances bal saldo solde kontostand";
/// Words that put a balance at the start or the end of a period.
const BALANCE_TIMES: &str = "opening closing beginning starting ending previous forward brought carried initial \
    inicial iniziale final finale anterior alter neuer ancien nouveau";
const BALANCE_NAMES: &str = "anfangsbestand endbestand saldovortrag übertrag vortrag";
/// Words that go with any of those without naming anyone.
const COMPANIONS: &str = "grand sub sous net overall general général générale geral of for the all to over above as \
    at on amount value spend expenditure expenses payments paid cost costs income month period year page report k due";

/// How labels begin and end.
const FIRST: [&[u8; 4]; 49] = [
    b"tota",
    b"subt",
    b"sub-",
    b"sub ",
    b"summ",
    b"suma",
    b"sum ",
    b"sum:",
    b"somm",
    b"sous",
    b"gran",
    b"gesa",
    b"insg",
    b"zwis",
    b"resu",
    b"erge",
    b"bala",
    b"bal ",
    b"sald",
    b"sold",
    b"kont",
    b"open",
    b"clos",
    b"begi",
    b"star",
    b"endi",
    b"prev",
    b"brou",
    b"carr",
    b"init",
    b"fina",
    b"alte",
    b"neue",
    b"anci",
    b"nouv",
    b"anfa",
    b"ends",
    b"endb",
    b"schl",
    b"eind",
    b"net ",
    b"gros",
    b"b/fw",
    b"c/fw",
    b"vort",
    b"repo",
    b"\xc3\x9cbe",
    b"bal.",
    b"amou",
];
const LAST: [&[u8; 4]; 9] = [b"aldo", b"otal", b"tals", b"tal:", b"taal", b"umme", b"umma", b"sult", b"bnis"];
/// The same, hashed. Other cells seldom have their bits set.
const FIRST_BITS: [u64; 64] = bits_of(&FIRST);
const LAST_BITS: [u64; 64] = bits_of(&LAST);

#[inline(always)]
const fn lower(four: &[u8; 4]) -> u32 {
    u32::from_le_bytes(*four) | 0x2020_2020
}

#[inline(always)]
const fn bit_of(four: &[u8; 4]) -> usize {
    (lower(four).wrapping_mul(0x9e37_79b1) >> 20) as usize
}

const fn bits_of(mut list: &[&[u8; 4]]) -> [u64; 64] {
    let mut bits = [0; 64];
    while let [four, rest @ ..] = list {
        bits[bit_of(four) / 64] |= 1 << (bit_of(four) % 64);
        list = rest;
    }
    bits
}

#[inline(always)]
fn is_among(four: &[u8; 4], list: &[&[u8; 4]], bits: &[u64; 64]) -> bool {
    bits[bit_of(four) / 64] >> (bit_of(four) % 64) & 1 == 1 && list.iter().any(|entry| lower(entry) == lower(four))
}

/// What a cell calls its row, the most telling first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Label {
    /// `Opening balance`, `Carried forward`.
    Balance,
    /// `Grand total`, `Subtotal`, which could not be somebody's name.
    Unmistakable,
    /// `Total`, `Result`, `**`.
    Plain,
    /// `Travel Total`, `Total for Birch`.
    Named,
    /// `Total travel` or `* Travel`, but also `Total Gas & Power`.
    Leading,
    /// `Opening balance savings`, but also `Final balance payment`.
    NamedBalance,
}

impl Label {
    /// A quick test that every label passes and few other cells do.
    #[inline(always)]
    pub fn is_possible(cell: &[u8]) -> bool {
        let (Some(first), Some(last)) = (cell.first_chunk::<4>(), cell.last_chunk::<4>()) else {
            return matches!(cell, [b'*', ..] | [_, b'/', _]) || cell.eq_ignore_ascii_case(b"sum");
        };
        // Some reports decorate their labels, as in `** Total **`.
        is_among(first, &FIRST, &FIRST_BITS)
            || is_among(last, &LAST, &LAST_BITS)
            || matches!(first, [b'*' | b'=', ..] | [b'-', b'-' | b' ', ..])
    }

    pub fn of(cell: &str) -> Option<Self> {
        if !Self::is_possible(cell.as_bytes()) {
            return None;
        }
        let lower = cell.to_lowercase();
        let words: Vec<&str> = words(&lower).collect();
        let is_total = |word: &&str| listed(TOTAL_WORDS, word);
        let is_summary = |word: &&str| is_total(word) || listed(BALANCE_WORDS, word);
        let is_nobody = |word: &&str| is_summary(word) || listed(COMPANIONS, word) || month_named(word).is_some();
        let is_time = |word: &&str| listed(BALANCE_TIMES, word);
        if let Some(rest) = after_balance(&words) {
            Some(if rest.iter().all(|word| is_nobody(word) || is_time(word)) {
                Self::Balance
            } else {
                Self::NamedBalance
            })
        } else if is_short_for_balance(&words) {
            Some(Self::NamedBalance)
        } else if cell.bytes().all(|byte| byte == b'*')
            || matches!(words[..], ["net" | "gross", "income" | "profit" | "loss" | "movement"])
        {
            Some(Self::Plain)
        } else if words.iter().any(is_summary) && words.iter().all(is_nobody) {
            let says_total = ["total", "summe", "gesamt"].iter().any(|word| lower.contains(word));
            Some(if says_total && cell.len() > "totals".len() { Self::Unmistakable } else { Self::Plain })
        } else if words.last().is_some_and(is_total) || words.starts_with(&["total", "for"]) {
            Some(Self::Named)
        } else {
            (cell.starts_with('*') || words.iter().take(2).any(is_total)).then_some(Self::Leading)
        }
    }

    /// Whether the label says "total" and names nobody.
    pub fn is_plain(self) -> bool {
        matches!(self, Self::Unmistakable | Self::Plain)
    }
}

pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| word.contains(char::is_alphabetic))
}

/// Whether any word of a cell means "balance".
pub(super) fn mentions_balance(cell: &str) -> bool {
    words(&cell.to_lowercase()).any(|word| listed(BALANCE_WORDS, word))
}

/// Whether the words name a balance without saying "balance", as `Opening` and `Amount due` do.
fn is_short_for_balance(words: &[&str]) -> bool {
    let (rest, allowed) = match words {
        ["opening" | "closing" | "beginning" | "ending", rest @ ..] => (rest, "amount position figure as at on"),
        ["amount", rest @ ..] if !rest.is_empty() => (rest, "due payable owed owing outstanding to pay now as at on"),
        _ => return false,
    };
    rest.iter().all(|word| listed(allowed, word) || month_named(word).is_some())
}

/// The words that follow the name of a balance, if they start with one.
fn after_balance<'a>(words: &'a [&'a str]) -> Option<&'a [&'a str]> {
    let are_paired = |noun, time| listed(BALANCE_WORDS, noun) && listed(BALANCE_TIMES, time);
    // As in `Endsaldo`, `Beginsaldo` and `Alkusaldo`.
    let is_compound = |word: &str| word.len() >= "endsaldo".len() && word.ends_with("saldo");
    match words {
        [name, rest @ ..] if listed(BALANCE_NAMES, name) || is_compound(name) => Some(rest),
        ["b" | "c" | "brought" | "carried", "f" | "d" | "forward" | "fwd" | "down", rest @ ..] => Some(rest),
        ["report", "à" | "a", "nouveau", rest @ ..] => Some(rest),
        [noun, "b" | "c" | "brought" | "carried", "f" | "d" | "forward" | "fwd" | "down", rest @ ..]
            if listed(BALANCE_WORDS, noun) =>
        {
            Some(rest)
        }
        [first, second, rest @ ..] if are_paired(first, second) || are_paired(second, first) => Some(rest),
        _ => None,
    }
}

/// Whether `label` is a total of the thing called `name`, as `Total for Birch` is of `Birch`.
pub(super) fn is_total_of(label: &str, name: &str) -> bool {
    let own_words = |text: &str| {
        let lower = text.to_lowercase();
        let is_own = |word: &&str| !word.is_empty() && *word != "for" && !listed(TOTAL_WORDS, word);
        lower.split(|c: char| !c.is_alphanumeric()).filter(is_own).collect::<String>()
    };
    let name_words = own_words(name);
    !name_words.is_empty() && own_words(label) == name_words && Label::of(name).is_none()
}
