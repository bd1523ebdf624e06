//! A `device::` block, and what its fields mean. No message here holds a field's value.

use std::fmt;

use serde::{Deserialize, Serialize};

pub const DEFAULT_PORT: u16 = 4780;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Device {
    pub alias: String,
    pub host: Option<Setting>,
    pub port: Option<Setting>,
    pub discover: Option<Setting>,
    pub user: Option<Setting>,
    pub pass: Option<Setting>,
    pub token: Option<Setting>,
    /// Whether a `status::` line names it.
    pub shows_status: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Setting {
    Text(String),
    /// The name of a variable, which is read when the device is first used.
    Environment(String),
}

impl fmt::Debug for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Setting::Text(_) => f.write_str("Text(..)"),
            Setting::Environment(name) => write!(f, "Environment({name:?})"),
        }
    }
}

impl Setting {
    /// In a password or a token, `env:NAME` names a variable.
    pub fn secret(text: &str) -> Setting {
        text.strip_prefix("env:")
            .map_or_else(|| Setting::Text(text.into()), |name| Setting::Environment(name.into()))
    }

    /// An unset variable reads as empty.
    pub fn read(&self) -> String {
        match self {
            Setting::Text(text) => text.clone(),
            Setting::Environment(name) => std::env::var(name).unwrap_or_default(),
        }
    }
}

/// Where a device is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    Local,
    /// Wherever a worker answers a probe with the device's alias.
    Discovered,
    Network {
        host: String,
        port: u16,
    },
}

impl Device {
    /// What is wrong with the block, whatever its variables hold.
    pub fn fault(&self) -> Option<&'static str> {
        if self.token.is_some() && (self.user.is_some() || self.pass.is_some()) {
            return Some("it has both a token and a login; keep 'token', or 'user' and 'pass'");
        }
        let is_late = |setting: &Option<Setting>| matches!(setting, Some(Setting::Environment(_)));
        let is_known = ![&self.host, &self.port, &self.discover].into_iter().any(is_late);
        is_known.then(|| self.location().err()).flatten()
    }

    pub fn location(&self) -> Result<Location, &'static str> {
        let [host, port, discover] =
            [&self.host, &self.port, &self.discover].map(|field| field.as_ref().map(Setting::read));
        let discovers = match discover.map(|text| text.trim().to_ascii_lowercase()).as_deref() {
            None | Some("false" | "0" | "") => false,
            Some("true" | "1") => true,
            Some(_) => return Err("'discover' is true or false"),
        };
        match (discovers, host.as_deref().map(str::trim)) {
            (true, None) if port.is_none() => Ok(Location::Discovered),
            (true, _) => Err("'discover = true' leaves no use for 'host' or 'port'"),
            (false, None) => Err("it needs a 'host', or 'discover = true'"),
            (false, Some("local")) => Ok(Location::Local),
            (false, Some(host)) => network_location(host, port.as_deref()),
        }
    }

    /// Makes each password or token that the source spells out a variable instead, so that the
    /// device can go into an artifact. Gives the variables' names.
    pub fn withhold_secrets(&mut self) -> Vec<String> {
        let alias = self.alias.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        let mut variables = Vec::new();
        for (key, field) in [("PASS", &mut self.pass), ("TOKEN", &mut self.token)] {
            if let Some(setting @ Setting::Text(_)) = field {
                let variable = format!("MNC_{}_{key}", alias.to_ascii_uppercase());
                *setting = Setting::Environment(variable.clone());
                variables.push(variable);
            }
        }
        variables
    }
}

fn network_location(written: &str, port: Option<&str>) -> Result<Location, &'static str> {
    let authority = match written.split_once("://") {
        None => written,
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case("http") => rest,
        Some(_) => return Err("workers speak plain HTTP, so only http:// may start 'host'"),
    };
    let authority = authority.strip_suffix('/').unwrap_or(authority);
    let (host, port) = match authority.split_once(':') {
        Some((_, own)) if port.is_some_and(|port| port.trim() != own) => {
            return Err("'host' and 'port' give different ports");
        }
        Some((host, own)) => (host, Some(own)),
        None => (authority, port),
    };
    if authority.contains('/') {
        return Err("'host' takes no path");
    }
    if host.is_empty() {
        return Err("'host' is empty");
    }
    if !host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte)) {
        return Err("'host' is neither an IPv4 address nor a name");
    }
    let port = port.map_or(Some(DEFAULT_PORT), |port| port.trim().parse().ok());
    let port = port.filter(|&port| port != 0).ok_or("the port is not a number in 1..65535")?;
    Ok(Location::Network { host: host.into(), port })
}
