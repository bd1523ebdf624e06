//! The limits that Linux's control groups, of either version, set on this process.
//!
//! A group is bound by its ancestors too, so a limit is the least along its path. Limits and
//! membership can change while the process runs, so nothing is remembered.

#[cfg(test)]
mod tests;

use crate::system_files::{Path, find_in_lines, numbers_in};

/// Describes the calling process.
pub const THIS_PROCESS: &[u8] = b"/proc/self";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Version {
    One,
    Two,
}

/// In bytes. `process` is a folder of `/proc`.
pub fn memory_limit(process: &[u8]) -> Option<u64> {
    least_limit(process, b"memory", |version, group| {
        let name = if version == Version::One { "memory.limit_in_bytes" } else { "memory.max" };
        numbers_in(group, name).map(|[bytes]| bytes)
    })
}

/// The cores that the CPU quota keeps busy: rounded down, as `std` does, and at least one.
pub fn core_limit(process: &[u8]) -> Option<u64> {
    least_limit(process, b"cpu", |version, group| {
        let [quota, period] = match version {
            Version::One => {
                let [quota] = numbers_in(group, "cpu.cfs_quota_us")?;
                let [period] = numbers_in(group, "cpu.cfs_period_us")?;
                [quota, period]
            }
            Version::Two => numbers_in(group, "cpu.max")?,
        };
        Some(quota.checked_div(period)?.max(1))
    })
}

/// `limit_of` reads one group's folder. With no limit, a file says `max` or `-1`, or is absent.
fn least_limit(
    process: &[u8],
    controller: &[u8],
    limit_of: fn(Version, &[u8]) -> Option<u64>,
) -> Option<u64> {
    let (version, group) = membership(process, controller)?;
    let mut least = None;
    find_in_lines(process, "mountinfo", |line| {
        let mount = Mount::parse(line).filter(|mount| mount.serves(version, controller))?;
        let below = mount.path_to(group.as_bytes())?;
        let folder = Path::new(unescaped(mount.point).chain(below.iter().copied()))?;
        let folder = folder.as_bytes();
        let ends = (folder.len() - below.len()..=folder.len())
            .filter(|&end| folder.get(end).is_none_or(|&byte| byte == b'/'));
        least = ends.filter_map(|end| limit_of(version, &folder[..end])).chain(least).min();
        // No other mount shows more ancestors, and a host may have thousands.
        (mount.root == b"/").then_some(())
    });
    least
}

/// The process's group, from lines of the form `ID:CONTROLLERS:PATH`. Version 2 lists no
/// controllers, and has those that version 1 has not taken.
fn membership(process: &[u8], controller: &[u8]) -> Option<(Version, Path)> {
    [(Version::One, controller), (Version::Two, b"")].into_iter().find_map(|(version, name)| {
        find_in_lines(process, "cgroup", |line| {
            let mut fields = line.splitn(3, |&byte| byte == b':').skip(1);
            let (controllers, path) = (fields.next()?, fields.next()?);
            lists(controllers, name).then(|| Some((version, Path::new(path.iter().copied())?)))?
        })
    })
}

fn lists(list: &[u8], name: &[u8]) -> bool {
    list.split(|&byte| byte == b',').any(|item| item == name)
}

/// A line of `mountinfo`. Its paths are escaped.
struct Mount<'a> {
    /// The group that is shown at `point`.
    root: &'a [u8],
    point: &'a [u8],
    file_system: &'a [u8],
    options: &'a [u8],
}

impl<'a> Mount<'a> {
    fn parse(line: &'a [u8]) -> Option<Mount<'a>> {
        let mut fields = line.split(|&byte| byte == b' ');
        let (root, point) = (fields.nth(3)?, fields.next()?);
        // Any number of optional fields comes before the dash.
        fields.find(|&field| field == b"-")?;
        Some(Mount { root, point, file_system: fields.next()?, options: fields.nth(1)? })
    }

    fn serves(&self, version: Version, controller: &[u8]) -> bool {
        match version {
            Version::One => self.file_system == b"cgroup" && lists(self.options, controller),
            Version::Two => self.file_system == b"cgroup2",
        }
    }

    /// What follows the mount's root in a group's path, if the mount shows that group.
    fn path_to<'g>(&self, group: &'g [u8]) -> Option<&'g [u8]> {
        let root = self.root.strip_suffix(b"/").unwrap_or(self.root);
        let mut bytes = group.iter();
        let is_prefix = unescaped(root).all(|byte| bytes.next() == Some(&byte));
        let below = bytes.as_slice();
        // A group outside the process's namespace has a path that climbs out of it.
        let mut names = below.split(|&byte| byte == b'/');
        let is_below = names.next() == Some(b"") && names.all(|name| name != b"..");
        (is_prefix && is_below).then_some(below)
    }
}

/// `mountinfo` spells a space, a tab, a line end or a backslash as `\` and three octal digits.
fn unescaped(mut text: &[u8]) -> impl Iterator<Item = u8> {
    core::iter::from_fn(move || {
        let byte;
        (byte, text) = match text {
            [b'\\', high, middle, low, rest @ ..] => {
                ((high & 3) << 6 | (middle & 7) << 3 | low & 7, rest)
            }
            [byte, rest @ ..] => (*byte, rest),
            [] => return None,
        };
        Some(byte)
    })
}
