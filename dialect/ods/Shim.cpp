// Registers the dialects that the ODS files define, and supplies the predicates that they name.

#include "llvm/ADT/TypeSwitch.h"
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/CAPI/Registration.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"

// Written in Rust, where the shape rules are. They emit their own errors.
extern "C" bool mncFollowsShapeRule(MlirOperation operation);
extern "C" bool mncHasSoundPrimitives(MlirOperation flow);

namespace mlir::maned {
template <typename Concrete>
struct FollowsShapeRule : OpTrait::TraitBase<Concrete, FollowsShapeRule> {
  // This runs after the generated checks, so the types and attributes are sound by then.
  static LogicalResult verifyTrait(Operation *op) { return success(mncFollowsShapeRule(wrap(op))); }
};

template <typename Concrete>
struct HasSoundPrimitives : OpTrait::TraitBase<Concrete, HasSoundPrimitives> {
  // And this runs after those of every op within.
  static LogicalResult verifyRegionTrait(Operation *op) {
    return success(mncHasSoundPrimitives(wrap(op)));
  }
};
} // namespace mlir::maned

#include "Maned.dialect-decls.inc"
#include "Primitives.dialect-decls.inc"
#define GET_TYPEDEF_CLASSES
#include "Primitives.typedef-decls.inc"
#define GET_OP_CLASSES
#include "Maned.op-decls.inc"
#define GET_OP_CLASSES
#include "Primitives.op-decls.inc"

namespace mlir::maned {
static bool isInterval(Attribute attribute) {
  ArrayRef<int64_t> bounds = cast<DenseI64ArrayAttr>(attribute);
  return bounds.size() == 2 && bounds[0] <= bounds[1];
}

static bool isInt32Interval(Attribute attribute) {
  return isInterval(attribute) &&
         llvm::all_of(cast<DenseI64ArrayAttr>(attribute).asArrayRef(), llvm::isInt<32>);
}

static bool isFlowBody(Region &body) {
  Block &block = body.front();
  if (block.empty() || !isa<ReturnOp, prim::ReturnOp>(block.back()))
    return false;
  auto isParameter = [](Operation &op) { return isa<ParameterOp>(op); };
  auto belongs = [&](Operation &op) {
    return isa<ParameterOp, ConstantOp>(op) || op.getDialect() == block.back().getDialect();
  };
  return llvm::all_of(block, belongs) && std::is_partitioned(block.begin(), block.end(), isParameter);
}
} // namespace mlir::maned

#include "Maned.dialect-defs.inc"
#include "Primitives.dialect-defs.inc"
#define GET_TYPEDEF_CLASSES
#include "Primitives.typedef-defs.inc"
#define GET_OP_CLASSES
#include "Maned.op-defs.inc"
#define GET_OP_CLASSES
#include "Primitives.op-defs.inc"

void mlir::maned::ManedDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "Maned.op-defs.inc"
      >();
}

void mlir::prim::PrimDialect::initialize() {
  addTypes<IntType>();
  addOperations<
#define GET_OP_LIST
#include "Primitives.op-defs.inc"
      >();
}

// MLIR's C interface only offers every translation at once, which would link every dialect.
extern "C" void mncRegisterLLVMTranslation(MlirContext context) {
  mlir::registerBuiltinDialectTranslation(*unwrap(context));
  mlir::registerLLVMDialectTranslation(*unwrap(context));
}

extern "C" {
MLIR_DEFINE_CAPI_DIALECT_REGISTRATION(Maned, maned, mlir::maned::ManedDialect)
MLIR_DEFINE_CAPI_DIALECT_REGISTRATION(Prim, prim, mlir::prim::PrimDialect)
}
