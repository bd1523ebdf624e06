//! Logins and their tokens. Secrets are kept as digests, and compared in constant time.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use mnc_bark_wire::protocol::Login;
use mnc_bark_wire::{Code, Fault};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

/// Maned logs in for every job, so the token that was used longest ago makes room.
const CAPACITY: usize = 256;

type Seal = [u8; 32];

pub struct Sessions {
    user: Seal,
    password: Seal,
    /// The most recently used comes last.
    tokens: Mutex<VecDeque<Seal>>,
}

/// Digests have one length, so that a comparison shows nothing of a secret's.
fn seal(secret: impl AsRef<[u8]>) -> Seal {
    Sha256::digest(secret).into()
}

impl Sessions {
    pub fn new(user: &str, password: &str) -> Self {
        Sessions { user: seal(user), password: seal(password), tokens: Mutex::default() }
    }

    pub(crate) fn log_in(&self, Login { username, password }: &Login) -> Result<String, Fault> {
        if !bool::from(seal(username).ct_eq(&self.user) & seal(password).ct_eq(&self.password)) {
            return Err(Code::AuthFailed.because("wrong user or password"));
        }
        let mut random = [0; 16];
        getrandom::fill(&mut random).map_err(|error| Code::ExecFailed.because(error))?;
        let token = format!("{:032x}", u128::from_le_bytes(random));
        let mut tokens = self.tokens();
        if tokens.len() == CAPACITY {
            tokens.pop_front();
        }
        tokens.push_back(seal(&token));
        Ok(token)
    }

    pub(crate) fn admits(&self, token: &[u8]) -> bool {
        let (offered, mut tokens) = (seal(token), self.tokens());
        let position = tokens.iter().position(|known| known.ct_eq(&offered).into());
        let known = position.and_then(|position| tokens.remove(position));
        tokens.extend(known);
        known.is_some()
    }

    fn tokens(&self) -> MutexGuard<'_, VecDeque<Seal>> {
        self.tokens.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
