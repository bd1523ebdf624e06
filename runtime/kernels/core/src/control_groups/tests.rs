extern crate std;

use std::{format, fs};

use super::{core_limit, memory_limit};

const UNIFIED: &str = "30 24 0:26 / TOP/v2 rw,nosuid shared:4 master:1 - cgroup2 cgroup2 rw\n";
const SEPARATE: &str = "\
    36 27 0:32 / TOP rw - tmpfs tmpfs rw,mode=755\n\
    37 36 0:33 / TOP/cpuset rw - cgroup cgroup rw,cpuset\n\
    38 36 0:34 / TOP/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n\
    39 36 0:35 / TOP/memory rw - cgroup cgroup rw,memory\n";

/// The bytes and the cores of a process in a made-up tree, whose folder `mounts` calls `TOP`.
fn limits(groups: &str, mounts: &str, files: &[(&str, &str)]) -> [Option<u64>; 2] {
    let top = tempfile::tempdir().unwrap();
    let name = top.path().to_str().unwrap();
    let mounts = mounts.replace("TOP", &name.replace(' ', "\\040"));
    for (path, text) in [("cgroup", groups), ("mountinfo", &mounts)].iter().chain(files) {
        let path = top.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    [memory_limit(name.as_bytes()), core_limit(name.as_bytes())]
}

#[test]
fn version_2_gives_the_least_limit_at_any_depth() {
    let groups = ["v2", "v2/a", "v2/a/b", "v2/a/b/c"];
    for tightest in groups {
        let files = groups.map(|group| {
            let (bytes, quota) = match group {
                _ if group == tightest => ("1000\n", "200000 100000\n"),
                "v2/a" => ("max\n", "max 100000\n"),
                _ => ("5000\n", "40000 10000\n"),
            };
            [(format!("{group}/memory.max"), bytes), (format!("{group}/cpu.max"), quota)]
        });
        let files = files.iter().flatten().map(|(path, text)| (path.as_str(), *text));
        // A sibling, a child and the folder above the mount do not bind the process.
        let others = ["v2/a/bb/memory.max", "v2/a/b/c/d/memory.max", "memory.max"];
        let files = std::vec::Vec::from_iter(files.chain(others.map(|path| (path, "1\n"))));
        assert_eq!(limits("0::/a/b/c\n", UNIFIED, &files), [Some(1000), Some(2)], "{tightest}");
    }
}

#[test]
fn version_1_has_a_group_for_each_controller_and_goes_before_version_2() {
    let groups = "0::/\n5:cpuset:/other\n4:memory:/a/b\n3:cpu,cpuacct:/x/y\n1:name=systemd:/\n";
    let files = [
        ("memory/memory.limit_in_bytes", "9223372036854771712\n"),
        ("memory/a/memory.limit_in_bytes", "4096\n"),
        ("memory/a/b/memory.limit_in_bytes", "8192\n"),
        ("cpu,cpuacct/x/cpu.cfs_quota_us", "150000\n"),
        ("cpu,cpuacct/x/cpu.cfs_period_us", "50000\n"),
        ("cpu,cpuacct/x/y/cpu.cfs_quota_us", "-1\n"),
        ("cpu,cpuacct/x/y/cpu.cfs_period_us", "100000\n"),
        ("v2/memory.max", "1\n"),
        ("v2/cpu.max", "700 100\n"),
    ];
    let mounts = format!("{UNIFIED}{SEPARATE}");
    assert_eq!(limits(groups, &mounts, &files), [Some(4096), Some(3)]);
    assert_eq!(limits("4:memory:/a\n0::/\n", &mounts, &files), [Some(4096), Some(7)]);
}

#[test]
fn a_quota_is_rounded_down_to_no_less_than_one_core() {
    for (text, cores) in
        [("250 100", Some(2)), ("5 100", Some(1)), ("max 100", None), ("5 0", None), ("", None)]
    {
        assert_eq!(limits("0::/\n", UNIFIED, &[("v2/cpu.max", text)]), [None, cores], "{text}");
    }
}

#[test]
fn a_container_s_mount_starts_at_its_own_group() {
    let mounts = "\
        1 0 0:1 /docker/ab TOP/neighbour ro - cgroup2 none rw\n\
        2 0 0:1 /docker/abc TOP/own ro - cgroup2 none rw\n";
    let files = [
        ("neighbour/memory.max", "1"),
        ("own/memory.max", "900"),
        ("own/job/memory.max", "800"),
        ("wider/memory.max", "700"),
    ];
    assert_eq!(limits("0::/docker/abc\n", mounts, &files)[0], Some(900));
    assert_eq!(limits("0::/docker/abc/job\n", mounts, &files)[0], Some(800));
    assert_eq!(limits("0::/docker\n", mounts, &files)[0], None);
    let mounts = format!("{mounts}3 0 0:1 /docker TOP/wider ro - cgroup2 none rw\n");
    assert_eq!(limits("0::/docker/abc/job\n", &mounts, &files)[0], Some(700));
}

#[test]
fn names_may_hold_spaces_colons_and_backslashes() {
    let mounts = r"1 0 0:1 /a\134x2db TOP/my\040groups rw - cgroup2 none rw";
    let files = [("my groups/c:d e/memory.max", "77\n")];
    assert_eq!(limits(r"0::/a\x2db/c:d e", mounts, &files)[0], Some(77));
}

#[test]
fn the_mount_is_found_after_many_lines_and_long_ones() {
    let many = "1 0 0:1 / /mnt rw - tmpfs tmpfs rw\n".repeat(500);
    for length in (4080..4110).chain([8191, 8192, 20_000]) {
        // The end of a long line is not a line.
        let long = format!("{}1 0 0:1 / TOP/wrong rw - cgroup2 none rw\n", "x ".repeat(length));
        let mounts = format!("{many}{}\n{long}{UNIFIED}", "y".repeat(length));
        let files = [("v2/memory.max", "5\n"), ("wrong/memory.max", "1\n")];
        assert_eq!(limits("0::/\n", &mounts, &files)[0], Some(5), "{length}");
    }
}

#[test]
fn a_group_that_cannot_be_found_sets_no_limit() {
    let files = [("v2/memory.max", "5\n"), ("outside/memory.max", "1\n")];
    let too_long = format!("0::{}\n", "/a".repeat(2040));
    for groups in ["", "nonsense\n", "0::/../outside\n", "4:memory:/\n", &too_long] {
        assert_eq!(limits(groups, UNIFIED, &files), [None; 2], "{groups}");
    }
    assert_eq!(limits("0::/\n", "", &files), [None; 2]);
    assert_eq!(memory_limit(b"/no/such/folder"), None);
}
