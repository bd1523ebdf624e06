//! What melior lacks, or gets wrong, of MLIR's C interface.

#![allow(unsafe_code)]

use std::ffi::{CString, c_void};
use std::slice;

use melior::Context;
use melior::dialect::DialectHandle;
use melior::ir::attribute::{DenseElementsAttribute, IntegerAttribute};
use melior::ir::operation::{OperationBuilder, OperationLike, OperationResult};
use melior::ir::r#type::IntegerType;
use melior::ir::{
    Attribute, AttributeLike, Module, OperationRef, Type, TypeLike, Value, ValueLike,
};
use melior::ir::{BlockLike, BlockRef, Identifier, Location, Operation};
use mlir_sys::{MlirContext, MlirDialectHandle};
use mnc_primitives::Elements;

unsafe extern "C" {
    safe fn mlirGetDialectHandle__maned__() -> MlirDialectHandle;
    safe fn mlirGetDialectHandle__prim__() -> MlirDialectHandle;
    fn mncRegisterLLVMTranslation(context: MlirContext);
}

/// A context with `maned` and the dialects that it lowers to. Linking no others keeps mnc small.
pub fn new_context() -> Context {
    let context = Context::new_with_threading(false);
    // SAFETY: the handles are static, and the context is alive.
    unsafe {
        let handles = [
            DialectHandle::from_raw(mlirGetDialectHandle__maned__()),
            DialectHandle::from_raw(mlirGetDialectHandle__prim__()),
            DialectHandle::from_raw(mlir_sys::mlirGetDialectHandle__vector__()),
            DialectHandle::arith(),
            DialectHandle::scf(),
            DialectHandle::llvm(),
        ];
        for handle in handles {
            handle.load_dialect(&context);
        }
        mncRegisterLLVMTranslation(context.to_raw());
    }
    context
}

/// Parses and verifies the module in a file.
pub fn parse_file<'c>(context: &'c Context, path: &str) -> Option<Module<'c>> {
    let path = melior::StringRef::new(path).to_raw();
    // SAFETY: the path outlives the call, and the new module has one owner.
    unsafe {
        Module::from_option_raw(mlir_sys::mlirModuleCreateParseFromFile(context.to_raw(), path))
    }
}

/// Reports a fault that a verifier has found, and gives whether there was none.
pub(crate) fn report(fault: Option<(OperationRef, String)>) -> bool {
    let Some((operation, fault)) = fault else { return true };
    let message = CString::new(format!("'{}' op {fault}", name(operation))).unwrap_or_default();
    // SAFETY: the operation is alive, and the message is a C string.
    unsafe { mlir_sys::mlirEmitError(operation.location().to_raw(), message.as_ptr()) };
    false
}

/// Such as `maned.add`.
pub(crate) fn name<'c>(operation: OperationRef<'c, '_>) -> &'c str {
    // SAFETY: the name's bytes live as long as the context.
    let bytes = unsafe {
        let name = mlir_sys::mlirIdentifierStr(operation.name().to_raw());
        slice::from_raw_parts(name.data.cast(), name.length)
    };
    str::from_utf8(bytes).unwrap_or_default()
}

/// Nothing may use its results, or refer to it afterwards.
pub(crate) fn erase(operation: OperationRef) {
    // SAFETY: the caller's promise.
    unsafe { mlir_sys::mlirOperationDestroy(operation.to_raw()) }
}

pub fn unranked_tensor(element: Type) -> Type {
    // SAFETY: any integer type is a valid element.
    unsafe { Type::from_raw(mlir_sys::mlirUnrankedTensorTypeGet(element.to_raw())) }
}

/// The text of a string attribute. melior's own accessor panics on an empty one.
pub fn text(attribute: Attribute<'_>) -> &str {
    if !attribute.is_string() {
        return "";
    }
    // SAFETY: it is a string attribute, whose bytes live as long as the context.
    let bytes = unsafe {
        let text = mlir_sys::mlirStringAttrGetValue(attribute.to_raw());
        if text.length == 0 { &[] } else { slice::from_raw_parts(text.data.cast(), text.length) }
    };
    str::from_utf8(bytes).unwrap_or_default()
}

/// A string attribute of arbitrary bytes.
pub fn bytes_attribute<'c>(context: &'c Context, bytes: &[u8]) -> Attribute<'c> {
    let bytes = mlir_sys::MlirStringRef { data: bytes.as_ptr().cast(), length: bytes.len() };
    // SAFETY: MLIR copies the bytes.
    unsafe { Attribute::from_raw(mlir_sys::mlirStringAttrGet(context.to_raw(), bytes)) }
}

/// The elements of a dense int32 attribute, without a copy.
pub(crate) fn elements(attribute: DenseElementsAttribute<'_>) -> Elements<'_> {
    if attribute.is_empty() {
        Elements::Each(&[])
    } else if attribute.is_splat() {
        Elements::All(attribute.i32_splat_value())
    } else {
        // SAFETY: the op's verifier asks for int32, which MLIR stores aligned in the context.
        Elements::Each(unsafe {
            slice::from_raw_parts(attribute.raw_data().cast(), attribute.len())
        })
    }
}

pub(crate) fn replace_all_uses(of: Value, with: Value) {
    // SAFETY: both values are alive.
    unsafe { mlir_sys::mlirValueReplaceAllUsesOfWith(of.to_raw(), with.to_raw()) }
}

/// Moves an operation, which keeps its results and their uses.
pub(crate) fn move_before(operation: OperationRef, other: OperationRef) {
    // SAFETY: both operations are in blocks.
    unsafe { mlir_sys::mlirOperationMoveBefore(operation.to_raw(), other.to_raw()) }
}

pub fn set_attribute(operation: OperationRef, name: &str, attribute: Attribute) {
    let name = melior::StringRef::new(name).to_raw();
    // SAFETY: the operation is alive, and MLIR copies the name.
    unsafe {
        mlir_sys::mlirOperationSetAttributeByName(operation.to_raw(), name, attribute.to_raw())
    }
}

/// Identifies a value while it is alive.
pub(crate) fn address(value: Value) -> *const c_void {
    value.to_raw().ptr
}

/// melior's own accessor wraps the null attribute of a location that has none.
pub(crate) fn fused_metadata(location: Location<'_>) -> Option<Attribute<'_>> {
    let metadata = location.fused_metadata();
    (!metadata.to_raw().ptr.is_null()).then_some(metadata)
}

/// melior's builder borrows the name without saying so, and here the name outlives it.
pub fn operation<'c>(
    context: &'c Context,
    name: &str,
    location: Location<'c>,
    attributes: &[(&str, Attribute<'c>)],
    finish: impl FnOnce(OperationBuilder<'c>) -> OperationBuilder<'c>,
) -> Operation<'c> {
    let attributes: Vec<_> =
        attributes.iter().map(|&(key, value)| (Identifier::new(context, key), value)).collect();
    finish(OperationBuilder::new(name, location).add_attributes(&attributes))
        .build()
        .expect("only type inference can fail, and it is off")
}

/// A signless integer attribute of any width, sign-extended from `value`.
pub fn integer(context: &Context, bits: u32, value: i64) -> Attribute<'_> {
    let ty = IntegerType::new(context, bits).into();
    if bits <= 64 || value >= 0 {
        return IntegerAttribute::new(ty, value).into();
    }
    // The C interface zero-extends its 64-bit argument, and has no wider one.
    Attribute::parse(context, &format!("{value} : i{bits}")).expect("this is an attribute's syntax")
}

/// Moves the operation that defines a value to the start of a block.
pub fn move_to_start(value: Value, block: BlockRef) {
    if let (Ok(result), Some(first)) = (OperationResult::try_from(value), block.first_operation())
        && result.owner() != first
    {
        move_before(result.owner(), first);
    }
}
