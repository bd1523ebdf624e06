//! Memory that only grows, and reports a failed allocation instead of aborting.

#![allow(unsafe_code)]

use core::marker::PhantomData;
use core::{ptr, slice};

use bytemuck::Zeroable;

use crate::abi::{ALIGNMENT, Slot};
use crate::memory;

const HUGE_PAGE: usize = 2 << 20;

#[derive(Debug)]
pub struct OutOfMemory;

/// Laid out as a [`Slot`], so that generated code can read a list of them.
#[repr(transparent)]
pub struct Buffer(Slot);

// SAFETY: a null pointer with a length of zero is the empty buffer.
unsafe impl Zeroable for Buffer {}

impl Buffer {
    pub const EMPTY: Buffer = Buffer(Slot { data: ptr::null_mut(), bytes: 0 });

    /// Gives room for `bytes`, never null. Growing discards the content.
    pub fn fit(&mut self, bytes: usize) -> Result<*mut u8, OutOfMemory> {
        if bytes > self.0.bytes || self.0.data.is_null() {
            // The old block goes first, so that the two never count against the limit together.
            *self = Buffer::EMPTY;
            // Whole huge pages spare large tensors most of their TLB misses and page faults.
            let alignment = if bytes >= HUGE_PAGE { HUGE_PAGE } else { ALIGNMENT };
            let bytes = bytes.max(1).checked_next_multiple_of(alignment).ok_or(OutOfMemory)?;
            let mut data = ptr::null_mut();
            // SAFETY: the alignment is a power of two, and the advice covers the new block alone.
            unsafe {
                if !memory::admits(bytes) || libc::posix_memalign(&mut data, alignment, bytes) != 0
                {
                    return Err(OutOfMemory);
                }
                if alignment == HUGE_PAGE {
                    libc::madvise(data, bytes, libc::MADV_HUGEPAGE);
                }
            }
            self.0 = Slot { data: data.cast(), bytes };
        }
        Ok(self.0.data)
    }

    /// Like `fit`, as bytes of any content.
    pub fn lend(&mut self, bytes: usize) -> Result<&mut [u8], OutOfMemory> {
        // SAFETY: the block holds that many bytes, and is borrowed with `self`.
        Ok(unsafe { slice::from_raw_parts_mut(self.fit(bytes)?, bytes) })
    }

    pub fn holds<T>(&self, pointer: *const T) -> bool {
        pointer.addr().wrapping_sub(self.0.data.addr()) < self.0.bytes
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: the pointer is null or came from `posix_memalign`, and nothing else frees it.
        unsafe { libc::free(self.0.data.cast()) }
    }
}

/// A list that keeps its items when it grows, and whose new items are zero.
pub struct List<T: Zeroable> {
    buffer: Buffer,
    length: usize,
    items: PhantomData<T>,
}

impl<T: Zeroable> List<T> {
    pub const EMPTY: Self = List { buffer: Buffer::EMPTY, length: 0, items: PhantomData };

    pub fn grow_to(&mut self, length: usize) -> Result<(), OutOfMemory> {
        if length <= self.length {
            return Ok(());
        }
        let length = length.max(2 * self.length);
        let mut buffer = Buffer::EMPTY;
        let items = buffer.fit(length.checked_mul(size_of::<T>()).ok_or(OutOfMemory)?)?.cast::<T>();
        // SAFETY: the new block holds `length` items, and the old ones are moved, not dropped.
        unsafe {
            items.write_bytes(0, length);
            items.copy_from_nonoverlapping(self.as_ptr(), self.length);
        }
        (self.buffer, self.length) = (buffer, length);
        Ok(())
    }

    pub fn holds<U>(&self, pointer: *const U) -> bool {
        self.buffer.holds(pointer)
    }

    fn start(&self) -> *mut T {
        if self.length == 0 { ptr::dangling_mut() } else { self.buffer.0.data.cast() }
    }
}

impl<T: Zeroable> core::ops::Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: `grow_to` has initialised `length` items.
        unsafe { slice::from_raw_parts(self.start(), self.length) }
    }
}

impl<T: Zeroable> core::ops::DerefMut for List<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: `grow_to` has initialised `length` items.
        unsafe { slice::from_raw_parts_mut(self.start(), self.length) }
    }
}

impl<T: Zeroable> Drop for List<T> {
    fn drop(&mut self) {
        // SAFETY: the items are initialised, and are not used again.
        unsafe { ptr::drop_in_place::<[T]>(&mut **self) }
    }
}
