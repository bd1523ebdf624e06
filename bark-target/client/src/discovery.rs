//! Finds workers by a UDP probe.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs, UdpSocket};
use std::time::{Duration, Instant};

use mnc_bark_wire::protocol::{self, Announcement, DISCOVERY_PORT, PROBES};

use crate::link::printable;

const LONGEST_ANNOUNCEMENT: usize = 1024;
/// Far more than one network holds, so that a flood of replies cannot fill the memory.
const MOST_WORKERS: usize = 4096;

#[derive(clap::Args, Clone, Debug, Default)]
pub struct ProbeFlags {
    /// Also ask this address for workers; repeatable
    #[arg(long = "probe", value_name = "HOST[:PORT]")]
    pub targets: Vec<String>,
    /// Ask only the addresses of --probe
    #[arg(long)]
    pub no_broadcast: bool,
}

pub struct Found {
    /// The sender of the reply, with the port that it names.
    pub address: SocketAddr,
    pub announcement: Announcement,
}

/// Probes, and listens for this long. The workers come in the order of their addresses.
pub fn sweep(flags: &ProbeFlags, listening: Duration) -> Result<Vec<Found>, String> {
    let mut targets =
        flags.targets.iter().map(|text| target(text)).collect::<Result<Vec<_>, _>>()?;
    let unusable = |error: io::Error| format!("cannot probe for workers: {error}");
    // A sweep of this machine alone opens no port to the network.
    let is_private = flags.no_broadcast && targets.iter().all(|target| target.ip().is_loopback());
    let own = if is_private { Ipv4Addr::LOCALHOST } else { Ipv4Addr::UNSPECIFIED };
    let socket = UdpSocket::bind((own, 0)).map_err(unusable)?;
    if !flags.no_broadcast {
        socket.set_broadcast(true).map_err(unusable)?;
        targets.push((Ipv4Addr::BROADCAST, DISCOVERY_PORT).into());
    }
    let send =
        |target| PROBES.iter().try_for_each(|p| socket.send_to(p.as_bytes(), target).map(drop));
    // One target that has no route must not hide the workers of the others.
    match targets.iter().map(send).reduce(Result::or) {
        None => return Err("--no-broadcast leaves nothing to ask; add --probe HOST".into()),
        Some(sent) => sent.map_err(unusable)?,
    }

    let (start, mut found) = (Instant::now(), BTreeMap::new());
    let mut datagram = [0; LONGEST_ANNOUNCEMENT + 1];
    while let Some(left) = listening.checked_sub(start.elapsed()).filter(|left| !left.is_zero()) {
        socket.set_read_timeout(Some(left)).map_err(unusable)?;
        match socket.recv_from(&mut datagram) {
            Ok((length, sender))
                if length <= LONGEST_ANNOUNCEMENT && found.len() < MOST_WORKERS =>
            {
                let heard = heard(&datagram[..length], sender);
                found.extend(heard.map(|worker| (worker.address, worker)));
            }
            Err(error)
                if !matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
            {
                return Err(unusable(error));
            }
            _ => {}
        }
    }
    Ok(found.into_values().collect())
}

fn heard(datagram: &[u8], sender: SocketAddr) -> Option<Found> {
    let mut announcement: Announcement = serde_json::from_slice(datagram).ok()?;
    let Announcement { alias, kind, ops, .. } = &mut announcement;
    ops.iter_mut().chain([alias, kind]).for_each(|text| *text = printable(text));
    let is_usable = announcement.proto == protocol::VERSION && announcement.port != 0;
    is_usable.then(|| Found { address: (sender.ip(), announcement.port).into(), announcement })
}

fn target(text: &str) -> Result<SocketAddr, String> {
    let addresses = match text.contains(':') {
        true => text.to_socket_addrs(),
        false => (text, DISCOVERY_PORT).to_socket_addrs(),
    };
    let mut addresses = addresses.map_err(|error| format!("--probe {text}: {error}"))?;
    addresses.find(SocketAddr::is_ipv4).ok_or_else(|| format!("--probe {text}: no IPv4 address"))
}
