//! Hands a module from MLIR to LLVM, which optimises it and emits machine code.

use inkwell::context::Context;
use inkwell::module::{Linkage, Module};
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{
    CodeModel, FileType, InitializationConfig, RelocMode, Target, TargetMachine,
};
use inkwell::values::{BasicValue, BasicValueEnum, PointerValue};
use inkwell::{AddressSpace, OptimizationLevel};
use mnc_dialect::capture_errors;
use mnc_graph::Failure;
use mnc_host::Part;
use mnc_native::PROGRAM_SYMBOL;

/// The serialised plan of an executable.
pub const PLAN_SYMBOL: &str = "mnc_plan";

pub struct Unit<'l> {
    context: &'l Context,
    module: Module<'l>,
    machine: TargetMachine,
    is_optimised: bool,
}

fn bug(error: impl ToString) -> Failure {
    Failure::Internal(format!("LLVM: {}", error.to_string()))
}

#[allow(unsafe_code)]
fn translate<'l>(context: &'l Context, module: &melior::ir::Module) -> Option<Module<'l>> {
    // SAFETY: both sides link the same LLVM, and the new module has one owner.
    unsafe {
        let raw = mlir_sys::mlirTranslateModuleToLLVMIR(
            module.as_operation().to_raw(),
            context.raw().cast(),
        );
        (!raw.is_null()).then(|| Module::new(raw.cast()))
    }
}

impl<'l> Unit<'l> {
    pub fn translate(
        context: &'l Context,
        mlir: &melior::Context,
        lowered: &melior::ir::Module,
        is_optimised: bool,
    ) -> Result<Self, Failure> {
        Target::initialize_native(&InitializationConfig::default()).map_err(bug)?;
        let triple = TargetMachine::get_default_triple();
        let level = if is_optimised { OptimizationLevel::Default } else { OptimizationLevel::None };
        // The machine is the architecture's baseline; each kernel names its own CPU.
        let machine = (Target::from_triple(&triple).map_err(bug)?)
            .create_target_machine(&triple, "", "", level, RelocMode::PIC, CodeModel::Default)
            .ok_or_else(|| bug("no machine for the host's triple"))?;
        let module = capture_errors(mlir, || translate(context, lowered)).map_err(bug)?;
        module.set_triple(&triple);
        module.set_data_layout(&machine.get_target_data().get_data_layout());
        Ok(Unit { context, module, machine, is_optimised })
    }

    /// Defines the table from which an executable's `main` finds its plan, functions and parts.
    pub fn add_program_table(
        &self,
        embedded: &[u8],
        exports: &[String],
        parts: &[Part],
    ) -> Result<(), Failure> {
        let address = |name: &String| {
            let function =
                self.module.get_function(name).ok_or_else(|| bug(format!("{name} is missing")))?;
            Ok(function.as_global_value().as_pointer_value())
        };
        let functions = exports.iter().map(address).collect::<Result<Vec<_>, Failure>>()?;
        let (of_context, of_flows) = functions.split_at(3);
        let pointer = self.context.ptr_type(AddressSpace::default());
        let flows = pointer.const_array(of_flows);
        let mut fields: Vec<BasicValueEnum> = vec![
            self.constant(
                PLAN_SYMBOL,
                self.context.const_string(embedded, false),
                Linkage::External,
            )
            .into(),
            self.context.i64_type().const_int(embedded.len() as u64, false).into(),
        ];
        fields.extend(of_context.iter().map(BasicValue::as_basic_value_enum));
        fields.push(self.constant("flows", flows, Linkage::Private).into());
        let installer = |part: &Part| {
            let signature = self.context.void_type().fn_type(&[], false);
            let function = self.module.add_function(&part.installer(), signature, None);
            function.as_global_value().as_pointer_value()
        };
        let installers = pointer.const_array(&Vec::from_iter(parts.iter().map(installer)));
        fields.push(self.constant("installers", installers, Linkage::Private).into());
        fields.push(self.context.i64_type().const_int(parts.len() as u64, false).into());
        self.constant(PROGRAM_SYMBOL, self.context.const_struct(&fields, false), Linkage::External);
        Ok(())
    }

    fn constant(
        &self,
        name: &str,
        value: impl BasicValue<'l>,
        linkage: Linkage,
    ) -> PointerValue<'l> {
        let global = self.module.add_global(value.as_basic_value_enum().get_type(), None, name);
        global.set_initializer(&value);
        global.set_constant(true);
        global.set_linkage(linkage);
        global.as_pointer_value()
    }

    pub fn optimise(&self) -> Result<(), Failure> {
        self.module.verify().map_err(bug)?;
        let options = PassBuilderOptions::create();
        // The kernels are already written in vectors, as wide as they should be.
        options.set_loop_interleaving(false);

        let pipeline = if self.is_optimised { "default<O2>" } else { "default<O0>" };
        self.module.run_passes(pipeline, &self.machine, options).map_err(bug)
    }

    pub fn text(&self) -> Vec<u8> {
        self.module.print_to_string().to_bytes().to_vec()
    }

    pub fn assembly(&self) -> Result<Vec<u8>, Failure> {
        self.emit(FileType::Assembly)
    }

    pub fn object(&self) -> Result<Vec<u8>, Failure> {
        self.emit(FileType::Object)
    }

    fn emit(&self, kind: FileType) -> Result<Vec<u8>, Failure> {
        Ok(self
            .machine
            .write_to_memory_buffer(&self.module, kind)
            .map_err(bug)?
            .as_slice()
            .to_vec())
    }
}
