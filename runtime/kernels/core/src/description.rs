//! Reads the description that the compiler leaves beside each flow.

use core::ffi::CStr;

use bytemuck::checked;
use mnc_ops::Site;
use mnc_ops::shape::UNKNOWN;

use crate::abi::{FlowHeader, ValueRecord};

#[derive(Clone, Copy)]
pub struct Description(pub &'static [u8]);

impl Description {
    pub fn header(self) -> &'static FlowHeader {
        checked::from_bytes(&self.0[..size_of::<FlowHeader>()])
    }

    pub fn record(self, value: usize) -> &'static ValueRecord {
        let start = size_of::<FlowHeader>() + value * size_of::<ValueRecord>();
        checked::from_bytes(&self.0[start..][..size_of::<ValueRecord>()])
    }

    /// What the compiler knew of the shape: perhaps only its rank, perhaps nothing.
    pub fn shape(self, value: usize) -> Option<&'static [i64]> {
        let record = self.record(value);
        let bytes = usize::try_from(record.rank).ok()? * size_of::<i64>();
        Some(bytemuck::cast_slice(&self.0[record.shape as usize..][..bytes]))
    }

    /// The shape, if the compiler knew all of it.
    pub fn fixed_shape(self, value: usize) -> Option<&'static [i64]> {
        self.shape(value).filter(|shape| shape.iter().all(|&length| length != UNKNOWN))
    }

    pub fn site(self, value: usize) -> Site<'static> {
        let record = self.record(value);
        Site {
            binding: self.text(record.binding),
            operands: record.operand_names.map(|name| self.text(name)),
            excerpt: self.text(record.excerpt),
        }
    }

    fn text(self, offset: u32) -> &'static str {
        let text = CStr::from_bytes_until_nul(&self.0[offset as usize..]);
        text.ok().and_then(|text| text.to_str().ok()).unwrap_or_default()
    }
}
