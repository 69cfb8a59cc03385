//! Checking the password with SCRAM-SHA-256.

use pgwire::api::auth::sasl::SCRAM_SHA_256_METHOD;
use pgwire::api::auth::sasl::scram::{SCRAM_ITERATIONS, ScramSecret, ScramServerAuth, gen_salted_password};
use pgwire::error::PgWireError;
use pgwire::messages::PgWireFrontendMessage;
use pgwire::messages::startup::{Authentication, PasswordMessageFamily};

use super::{Flow, Halt, Wire, violation};
use crate::failure::State;

/// A salted password.
pub(crate) struct Verifier {
    salt: [u8; 16],
    salted: Vec<u8>,
}

impl Verifier {
    pub fn new(password: &str) -> Self {
        let salt: [u8; 16] = rand::random();
        let salted = gen_salted_password(password, &salt, SCRAM_ITERATIONS).expect("pgwire takes its own default");
        Self { salt, salted }
    }

    fn secret(&self) -> ScramSecret {
        ScramSecret::verifier_from_salted_password(self.salt.into(), self.salted.clone(), SCRAM_ITERATIONS)
    }
}

fn malformed() -> Halt {
    violation(format!("malformed {SCRAM_SHA_256_METHOD} message"))
}

fn refusal(error: PgWireError) -> Halt {
    match error {
        PgWireError::InvalidPassword(_) => {
            State::WrongPassword.because("password authentication failed; the password is the server's token").into()
        }
        _ => malformed(),
    }
}

impl Wire {
    pub(super) async fn authenticate(&mut self, verifier: &Verifier) -> Flow {
        self.send(Authentication::SASL(vec![SCRAM_SHA_256_METHOD.into()]));
        let first = self.receive_password().await?.into_sasl_initial_response().map_err(refusal)?;
        if first.auth_method != SCRAM_SHA_256_METHOD {
            return Err(malformed());
        }
        let first = first.data.ok_or_else(malformed)?;
        let begun = ScramServerAuth::new().on_client_first_message_with_secret(&first, verifier.secret());
        let (challenge, exchange) = begun.map_err(refusal)?;
        self.send(Authentication::SASLContinue(challenge.into()));
        let last = self.receive_password().await?.into_sasl_response().map_err(refusal)?;
        let own_proof = exchange.on_client_final_message(&last.data).map_err(refusal)?;
        self.send(Authentication::SASLFinal(own_proof.into()));
        Ok(())
    }

    async fn receive_password(&mut self) -> Flow<PasswordMessageFamily> {
        match self.receive().await? {
            PgWireFrontendMessage::PasswordMessageFamily(message) => Ok(message),
            PgWireFrontendMessage::Terminate(_) => Err(Halt::Gone),
            _ => Err(violation("expected a password")),
        }
    }
}
