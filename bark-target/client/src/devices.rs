//! Turns a `device::` block into an address and credentials.

use std::sync::OnceLock;

use mnc_bark_wire::protocol::Login;
use mnc_graph::{Device, Location, Setting};

use crate::RoutingFlags;
use crate::discovery::Found;
use crate::http::Credentials;

/// One sweep serves all the devices that are to be discovered.
#[derive(Default)]
pub struct Locator(OnceLock<Result<Vec<Found>, String>>);

impl Locator {
    /// The host and the port, or `None` for a local device.
    pub fn address(
        &self,
        device: &Device,
        flags: &RoutingFlags,
    ) -> Result<Option<(String, u16)>, String> {
        let found = match device.location()? {
            Location::Local => return Ok(None),
            Location::Network { host, port } => return Ok(Some((host, port))),
            Location::Discovered => self.0.get_or_init(|| flags.sweep()).as_ref()?,
        };
        let named = found.iter().filter(|worker| worker.announcement.alias == device.alias);
        match Vec::from_iter(named.map(|worker| worker.address))[..] {
            [address] => Ok(Some((address.ip().to_string(), address.port()))),
            [] => Err("no worker of that alias answered the probe; try --probe HOST".into()),
            [first, second, ..] => Err(format!("both {first} and {second} have that alias")),
        }
    }
}

pub fn credentials(device: &Device) -> Credentials {
    let read = |field: &Option<Setting>| field.as_ref().map(Setting::read).unwrap_or_default();
    match (read(&device.token), read(&device.user)) {
        (token, _) if !token.is_empty() => Credentials::Token(token),
        (_, username) if username.is_empty() => Credentials::None,
        (_, username) => Credentials::Login(Login { username, password: read(&device.pass) }),
    }
}
