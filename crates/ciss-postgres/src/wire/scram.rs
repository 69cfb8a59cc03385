//! The server's side of SCRAM-SHA-256 (RFC 5802 and RFC 7677), without channel binding.

use std::num::NonZeroU32;

use aws_lc_rs::{digest, hmac, pbkdf2};
use base64::prelude::{BASE64_STANDARD, Engine};
use subtle::ConstantTimeEq;

pub(super) const MECHANISM: &str = "SCRAM-SHA-256";
const ITERATIONS: NonZeroU32 = NonZeroU32::new(4096).unwrap();

/// What checks a password. That is ASCII, which SASLprep leaves as it is.
pub(crate) struct Verifier {
    salt: [u8; 16],
    stored_key: digest::Digest,
    server_key: hmac::Tag,
}

/// An exchange that waits for the client's proof.
pub(super) struct Challenge<'a> {
    verifier: &'a Verifier,
    /// The server's first message.
    pub text: String,
    client_first_bare: String,
    /// How the client's last message must begin.
    expected_start: String,
}

fn sign(key: &[u8], text: &str) -> hmac::Tag {
    hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), text.as_bytes())
}

impl Verifier {
    pub fn new(password: &str, salt: [u8; 16]) -> Self {
        let mut salted = [0; 32];
        pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, ITERATIONS, &salt, password.as_bytes(), &mut salted);
        let stored_key = digest::digest(&digest::SHA256, sign(&salted, "Client Key").as_ref());
        Self { salt, stored_key, server_key: sign(&salted, "Server Key") }
    }

    /// `None` if the client's first message is malformed, or asks for what was not offered.
    pub(super) fn challenge(&self, client_first: &str, own_nonce: &str) -> Option<Challenge<'_>> {
        let (header, bare) = client_first.split_at_checked(3).filter(|(header, _)| matches!(*header, "n,," | "y,,"))?;
        let client_nonce = bare.strip_prefix("n=")?.split(',').nth(1)?.strip_prefix("r=")?;
        let nonce = format!("{client_nonce}{own_nonce}");
        Some(Challenge {
            verifier: self,
            text: format!("r={nonce},s={},i={ITERATIONS}", BASE64_STANDARD.encode(self.salt)),
            client_first_bare: bare.into(),
            expected_start: format!("c={},r={nonce},", BASE64_STANDARD.encode(header)),
        })
    }
}

impl Challenge<'_> {
    /// The server's own proof, if the client's holds.
    pub fn verify(&self, client_final: &str) -> Option<String> {
        let (unproved, proof) =
            client_final.rsplit_once(",p=").filter(|_| client_final.starts_with(&self.expected_start))?;
        let proof: [u8; 32] = BASE64_STANDARD.decode(proof).ok()?.try_into().ok()?;
        let exchange = format!("{},{},{unproved}", self.client_first_bare, self.text);
        let Verifier { stored_key, server_key, .. } = self.verifier;
        let signature = sign(stored_key.as_ref(), &exchange);
        let client_key: Vec<u8> =
            proof.iter().zip(signature.as_ref()).map(|(proof, signature)| proof ^ signature).collect();
        let holds: bool = digest::digest(&digest::SHA256, &client_key).as_ref().ct_eq(stored_key.as_ref()).into();
        holds.then(|| format!("v={}", BASE64_STANDARD.encode(sign(server_key.as_ref(), &exchange))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: &str = "n,,n=user,r=rOprNGfwEbeRWgbNEkqO";
    const NONCE: &str = "%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0";
    const LAST: &str =
        "c=biws,r=rOprNGfwEbeRWgbNEkqO%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0,p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ=";

    fn verifier(password: &str) -> Verifier {
        Verifier::new(password, BASE64_STANDARD.decode("W22ZaJ0SNY7soEsUEjb6gQ==").unwrap().try_into().unwrap())
    }

    #[test]
    fn the_example_of_rfc_7677_holds() {
        let proof = verifier("pencil").challenge(FIRST, NONCE).unwrap().verify(LAST);
        assert_eq!(proof.unwrap(), "v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=");
    }

    #[test]
    fn another_password_nonce_or_header_fails() {
        assert!(verifier("pen").challenge(FIRST, NONCE).unwrap().verify(LAST).is_none());
        let verifier = verifier("pencil");
        assert!(verifier.challenge(FIRST, "later").unwrap().verify(LAST).is_none());
        assert!(verifier.challenge(&FIRST.replacen('n', "y", 1), NONCE).unwrap().verify(LAST).is_none());
        assert!(verifier.challenge("p=tls-server-end-point,,n=,r=a", NONCE).is_none());
    }
}
