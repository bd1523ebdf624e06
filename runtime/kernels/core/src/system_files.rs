//! Reads the kernel's text files. The allocator asks for them, so nothing here allocates.

use core::ffi::{CStr, c_int};

/// The longest path that Linux opens, and the longest line that is read.
const MAX_BYTES: usize = libc::PATH_MAX as usize;

pub struct Path {
    bytes: [u8; MAX_BYTES],
    length: usize,
}

impl Path {
    /// Gives `None` for a path that is too long.
    pub fn new(bytes: impl IntoIterator<Item = u8>) -> Option<Path> {
        let mut path = Path { bytes: [0; MAX_BYTES], length: 0 };
        for byte in bytes {
            *path.bytes.get_mut(path.length)? = byte;
            path.length += 1;
        }
        Some(path)
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.length]
    }
}

/// The first answer that `each` gives for a line of a file. Lines that are too long are left out.
pub fn find_in_lines<T>(
    folder: &[u8],
    name: &str,
    mut each: impl FnMut(&[u8]) -> Option<T>,
) -> Option<T> {
    let file = File::open(folder, name)?;
    let (mut buffer, mut held, mut is_too_long) = ([0; MAX_BYTES], 0, false);
    loop {
        let end = held + file.read(&mut buffer[held..])?;
        if end == held {
            return (held > 0 && !is_too_long).then(|| each(&buffer[..held]))?;
        }
        let mut rest = &buffer[..end];
        while let Some(length) = rest.iter().position(|&byte| byte == b'\n') {
            if !is_too_long && let Some(found) = each(&rest[..length]) {
                return Some(found);
            }
            (rest, is_too_long) = (&rest[length + 1..], false);
        }
        is_too_long |= rest.len() == MAX_BYTES;
        held = rest.len() % MAX_BYTES;
        buffer.copy_within(end - held..end, 0);
    }
}

/// The whole numbers that a file starts with.
pub fn numbers_in<const COUNT: usize>(folder: &[u8], name: &str) -> Option<[u64; COUNT]> {
    let mut text = [0; 128];
    let length = File::open(folder, name)?.read(&mut text)?;
    let mut words = text.get(..length)?.split(u8::is_ascii_whitespace);
    let mut numbers = [0; COUNT];
    for place in &mut numbers {
        *place = number(words.next()?)?;
    }
    Some(numbers)
}

pub fn number(word: &[u8]) -> Option<u64> {
    str::from_utf8(word).ok()?.parse().ok()
}

struct File(c_int);

#[allow(unsafe_code)]
impl File {
    /// Out of line, so that the path leaves the stack before the file is read.
    #[inline(never)]
    fn open(folder: &[u8], name: &str) -> Option<File> {
        let path = Path::new([folder, b"/", name.as_bytes()].into_iter().flatten().copied())?;
        let path = CStr::from_bytes_until_nul(&path.bytes).ok()?;
        // SAFETY: the path is a C string.
        let descriptor = unsafe { libc::open(path.as_ptr(), libc::O_RDONLY | libc::O_CLOEXEC) };
        (descriptor >= 0).then(|| File(descriptor))
    }

    fn read(&self, to: &mut [u8]) -> Option<usize> {
        // SAFETY: the buffer's own length is passed.
        usize::try_from(unsafe { libc::read(self.0, to.as_mut_ptr().cast(), to.len()) }).ok()
    }
}

#[allow(unsafe_code)]
impl Drop for File {
    fn drop(&mut self) {
        // SAFETY: the descriptor is open, and nothing else closes it.
        unsafe { libc::close(self.0) };
    }
}
