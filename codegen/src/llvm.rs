//! Hands a module from MLIR to LLVM, which optimises it and emits machine code.

use inkwell::attributes::AttributeLoc;
use inkwell::context::Context;
use inkwell::memory_buffer::MemoryBuffer;
use inkwell::module::{Linkage, Module};
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{
    CodeModel, FileType, InitializationConfig, RelocMode, Target, TargetMachine, TargetTriple,
};
use inkwell::values::{BasicValue, BasicValueEnum, PointerValue};
use inkwell::{AddressSpace, OptimizationLevel};
use mnc_dialect::capture_errors;
use mnc_graph::Failure;
use mnc_host::Feature;
use mnc_lowering::{Architecture, Machine, Options};
use mnc_native::PROGRAM_SYMBOL;

/// The serialised plan of an executable.
pub const PLAN_SYMBOL: &str = "mnc_plan";

pub struct Unit<'l> {
    context: &'l Context,
    module: Module<'l>,
    machine: TargetMachine,
    options: &'l Options,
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

/// The architecture's baseline; each kernel names its own CPU.
fn host_machine(level: OptimizationLevel) -> Result<TargetMachine, Failure> {
    Target::initialize_native(&InitializationConfig::default()).map_err(bug)?;
    let triple = TargetMachine::get_default_triple();
    (Target::from_triple(&triple).map_err(bug)?)
        .create_target_machine(&triple, "", "", level, RelocMode::PIC, CodeModel::Default)
        .ok_or_else(|| bug("no machine for the host's triple"))
}

fn freestanding_machine(
    Machine { architecture, triple, cpu, features }: &Machine,
    level: OptimizationLevel,
) -> Result<TargetMachine, Failure> {
    // A 64-bit object is position-independent, so that it links anywhere in the address space.
    let (initialize, relocation): (fn(&InitializationConfig), _) = match architecture {
        Architecture::Aarch64 => (Target::initialize_aarch64, RelocMode::PIC),
        Architecture::CortexM => (Target::initialize_arm, RelocMode::Static),
        Architecture::Riscv64 => (Target::initialize_riscv, RelocMode::PIC),
        Architecture::Wasm32 => (Target::initialize_webassembly, RelocMode::Static),
    };
    initialize(&InitializationConfig::default());
    let triple = TargetTriple::create(triple);
    (Target::from_triple(&triple).map_err(bug)?)
        .create_target_machine(&triple, cpu, features, level, relocation, CodeModel::Default)
        .ok_or_else(|| bug(format!("no machine for {triple}")))
}

impl<'l> Unit<'l> {
    pub fn translate(
        context: &'l Context,
        mlir: &melior::Context,
        lowered: &melior::ir::Module,
        options: &'l Options,
    ) -> Result<Self, Failure> {
        let level =
            if options.optimise { OptimizationLevel::Default } else { OptimizationLevel::None };
        let machine = match &options.target.machine {
            Some(machine) => freestanding_machine(machine, level)?,
            None => host_machine(level)?,
        };
        let module = capture_errors(mlir, || translate(context, lowered)).map_err(bug)?;
        module.set_triple(&machine.get_triple());
        module.set_data_layout(&machine.get_target_data().get_data_layout());
        let unit = Unit { context, module, machine, options };
        if let Some(machine) = &options.target.machine {
            unit.make_freestanding(machine);
        }
        Ok(unit)
    }

    fn make_freestanding(&self, machine: &Machine) {
        // Otherwise LLVM turns loops into calls of `memcpy` and `memset`.
        let attribute = self.context.create_string_attribute("no-builtins", "");
        for function in self.module.get_functions() {
            function.add_attribute(AttributeLoc::Function, attribute);
        }
        // With a section each, the linker can drop the flows that are not called. In WebAssembly
        // it always can.
        if machine.architecture == Architecture::Wasm32 {
            return;
        }
        let defined = self.module.get_functions().filter(|found| found.count_basic_blocks() > 0);
        let code = defined.map(|function| (".text", function.as_global_value()));
        for (kind, global) in code.chain(self.module.get_globals().map(|data| (".rodata", data))) {
            global.set_section(Some(&format!("{kind}.{}", global.get_name().to_string_lossy())));
        }
    }

    /// Defines an ELF note, which stripping leaves in place.
    pub fn add_note(&self, section: &str, note: &[u8]) {
        let bytes = self.context.const_string(note, false);
        let global = self.module.add_global(bytes.get_type(), None, "mnc_note");
        global.set_initializer(&bytes);
        global.set_constant(true);
        global.set_section(Some(section));
        global.set_alignment(4);
    }

    /// Defines the table from which an executable's `main` finds its plan, functions and features.
    pub fn add_program_table(
        &self,
        embedded: &[u8],
        exports: &[String],
        features: &[Feature],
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
        let installer = |feature: &Feature| {
            let signature = self.context.void_type().fn_type(&[], false);
            let function = self.module.add_function(&feature.installer(), signature, None);
            function.as_global_value().as_pointer_value()
        };
        let installers = pointer.const_array(&Vec::from_iter(features.iter().map(installer)));
        fields.push(self.constant("installers", installers, Linkage::Private).into());
        fields.push(self.context.i64_type().const_int(features.len() as u64, false).into());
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

        let pipeline = if self.options.optimise { "default<O2>" } else { "default<O0>" };
        self.module.run_passes(pipeline, &self.machine, options).map_err(bug)?;
        match &self.options.target.machine {
            Some(Machine { architecture: Architecture::Wasm32, .. }) => self.add_wasm_helpers(),
            _ => Ok(()),
        }
    }

    /// They come after the optimiser, which would drop them: only instruction selection calls them.
    fn add_wasm_helpers(&self) -> Result<(), Failure> {
        let text =
            MemoryBuffer::create_from_memory_range_copy(include_bytes!("wasm.ll"), "wasm.ll");
        let helpers = self.context.create_module_from_ir(text).map_err(bug)?;
        helpers.set_triple(&self.module.get_triple());
        helpers.set_data_layout(&self.module.get_data_layout());
        self.module.link_in_module(helpers).map_err(bug)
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
