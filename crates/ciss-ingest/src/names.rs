//! What a column's name says about its contents.

/// The part that a column plays in a ledger, going by its name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// Money. A higher [`rank`] is more likely to be the figure that people sum.
    Money(u8),
    /// A quantity, which adds up but is not money.
    Count,
    /// A rate, share or coordinate, which does not add up.
    Ratio,
    /// An identifier, code or period.
    Code,
    Date,
    Unknown,
}

/// The ranks of [`Role::Money`].
pub(crate) mod rank {
    pub const AMOUNT: u8 = 4;
    pub const SUM: u8 = 3;
    pub const CHARGE: u8 = 2;
    /// A balance, a tax or a price for each unit.
    pub const SIDE_SUM: u8 = 1;
    /// A measure whose name says nothing of money.
    pub const UNNAMED: u8 = 0;
}

// English, French, German, Spanish, Italian, Portuguese, Dutch and Nordic words.
const AMOUNTS: &str = "amount amt montant betrag importe importo monto montante bedrag belopp beløb beløp";
const SUMS: &str = "spend spent value total sum net gross expenditure revenue sales turnover pnl profit valor valeur \
    wert summe somme umsatz ergebnis recaudado netto brutto gbp eur usd chf euro euros sterling £ € $";
const CHARGES: &str = "price cost paid payment debit débit credit crédit charge fee income expense salary premium \
    loss budget grant subvention prix coût preis kosten precio coste gasto pagado fare";
const SIDE_SUMS: &str = "balance saldo solde tax vat tva discount tip";
const COUNTS: &str = "quantity qty count units items quantité quantite menge anzahl cantidad hours days nb";
const RATIOS: &str = "rate ratio percent percentage pct % pourcentage taux share lat latitude lon lng longitude age";
const CODES: &str = "id key code no nr num number ref reference référence numero numéro nummer codigo código account \
    konto compte cuenta centre center zip postcode phone siret siren iban sku year yr month quarter week period \
    exercice année annee jahr año version line type category status flag index invoice registration reg description desc name currency band";
const DATES: &str = "date dates datum fecha dt day posted timestamp";
/// Words that end compounds, as in `extendedprice` and `Rechnungsbetrag`.
const ENDINGS: &str = "amount betrag price preis cost kosten summe revenue key nummer number code date datum";

/// The form in which names are compared.
pub(crate) fn key(name: &str) -> String {
    name.trim().to_lowercase()
}

/// Whether two names differ at most in letter case and padding.
pub(crate) fn same(a: &str, b: &str) -> bool {
    key(a) == key(b)
}

/// Whether `word` is in a list of words separated by spaces.
pub(crate) fn listed(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|entry| entry == word)
}

impl Role {
    pub fn of(name: &str) -> Self {
        let words = words(name);
        let roles: Vec<Role> = words.iter().map(|word| Self::of_word(word)).collect();
        let has = |role| roles.contains(&role);
        let has_word = |list: &str| words.iter().any(|word| listed(list, word));
        let best = roles.iter().filter_map(|role| if let Self::Money(rank) = role { Some(*rank) } else { None }).max();
        let first = words.first().map_or("", String::as_str);
        let last = words.last().map_or("", String::as_str);
        let has_side_sum = has(Self::Money(rank::SIDE_SUM));
        match best {
            // "Amount this period" is money, though "amount type" and "amount date" are not.
            Some(rank::AMOUNT) if listed("year month quarter week period account invoice line", last) => {
                Self::Money(rank::AMOUNT)
            }
            _ if words.len() > 1 && listed("number num nb", first) => Self::Count,
            _ if listed("id code", first) || roles.last() == Some(&Self::Code) => Self::Code,
            Some(_) if words.ends_with(&["to".into(), "date".into()]) => Self::Money(rank::SUM),
            _ if has(Self::Date) && (best != Some(rank::AMOUNT) || listed("date datum", last)) => Self::Date,
            _ if has(Self::Ratio) => Self::Ratio,
            Some(..rank::AMOUNT) | None if has(Self::Count) => Self::Count,
            Some(_) if has_word("unit unitaire per average avg") => Self::Money(rank::SIDE_SUM),
            Some(rank::SUM) if has_side_sum && !has_word("net gross total") => Self::Money(rank::SIDE_SUM),
            Some(rank::AMOUNT) if has_side_sum && words.len() == 2 => Self::Money(rank::CHARGE),
            Some(best) => Self::Money(best),
            None => Self::Unknown,
        }
    }

    /// Whether a name has a money word but ends in something else, as `expense area` and `net pay` do.
    pub fn is_doubtful(name: &str) -> bool {
        matches!(Self::of(name), Self::Money(..rank::AMOUNT))
            && words(name).last().is_some_and(|last| Self::of_word(last) == Self::Unknown)
    }

    fn of_word(word: &str) -> Self {
        let lists = [
            (AMOUNTS, Self::Money(rank::AMOUNT)),
            (SUMS, Self::Money(rank::SUM)),
            (CHARGES, Self::Money(rank::CHARGE)),
            (SIDE_SUMS, Self::Money(rank::SIDE_SUM)),
            (COUNTS, Self::Count),
            (RATIOS, Self::Ratio),
            (CODES, Self::Code),
            (DATES, Self::Date),
        ];
        let ending = ENDINGS.split(' ').find(|ending| word.ends_with(ending));
        [Some(word), word.strip_suffix('s'), ending]
            .into_iter()
            .flatten()
            .find_map(|form| lists.iter().find(|(list, _)| listed(list, form)))
            .map_or(Self::Unknown, |(_, role)| *role)
    }

    pub fn is_money(self) -> bool {
        matches!(self, Self::Money(_))
    }
}

/// The lower-case words of a name written with spaces, punctuation or camelCase.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lower = false;
    for c in name.chars() {
        match c {
            '£' | '€' | '$' | '%' => spaced.extend([' ', c, ' ']),
            '#' | '°' => spaced.push_str(" no "),
            _ if c.is_uppercase() && after_lower => spaced.extend([' ', c]),
            _ if c.is_alphabetic() => spaced.push(c),
            _ => spaced.push(' '),
        }
        after_lower = c.is_lowercase();
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}
