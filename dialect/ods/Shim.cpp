// Registers the dialect that Maned.td defines, and supplies the predicates that it names.

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/CAPI/Registration.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"

// Written in Rust, where the shape rules are. It emits its own error.
extern "C" bool mncFollowsShapeRule(MlirOperation operation);

namespace mlir::maned {
template <typename Concrete>
struct FollowsShapeRule : OpTrait::TraitBase<Concrete, FollowsShapeRule> {
  // This runs after the generated checks, so the types and attributes are sound by then.
  static LogicalResult verifyTrait(Operation *op) { return success(mncFollowsShapeRule(wrap(op))); }
};
} // namespace mlir::maned

#include "Dialect.h.inc"
#define GET_OP_CLASSES
#include "Ops.h.inc"

namespace mlir::maned {
static bool isInt32Interval(Attribute attribute) {
  ArrayRef<int64_t> bounds = cast<DenseI64ArrayAttr>(attribute);
  return bounds.size() == 2 && bounds[0] <= bounds[1] && llvm::all_of(bounds, llvm::isInt<32>);
}

static bool isFlowBody(Region &body) {
  Block &block = body.front();
  auto isManed = [](Operation &op) { return llvm::isa_and_present<ManedDialect>(op.getDialect()); };
  auto isParameter = [](Operation &op) { return isa<ParameterOp>(op); };
  return !block.empty() && isa<ReturnOp>(block.back()) && llvm::all_of(block, isManed) &&
         std::is_partitioned(block.begin(), block.end(), isParameter);
}

static bool isFusedBody(Operation *fused) {
  Block &block = fused->getRegion(0).front();
  auto isLanguageOp = [](Operation &op) {
    return op.hasTrait<FollowsShapeRule>() && op.getNumOperands() > 0;
  };
  if (block.empty() || !isa<YieldOp>(block.back()) || block.back().getNumOperands() != 1)
    return false;
  Value yielded = block.back().getOperand(0);
  return llvm::all_of(block.without_terminator(), isLanguageOp) && yielded.getDefiningOp() &&
         yielded.getDefiningOp() == block.back().getPrevNode() &&
         yielded.getType() == fused->getResult(0).getType();
}
} // namespace mlir::maned

#include "Dialect.cpp.inc"
#define GET_OP_CLASSES
#include "Ops.cpp.inc"

void mlir::maned::ManedDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "Ops.cpp.inc"
      >();
}

// MLIR's C interface only offers every translation at once, which would link every dialect.
extern "C" void mncRegisterLLVMTranslation(MlirContext context) {
  mlir::registerBuiltinDialectTranslation(*unwrap(context));
  mlir::registerLLVMDialectTranslation(*unwrap(context));
}

extern "C" {
MLIR_DEFINE_CAPI_DIALECT_REGISTRATION(Maned, maned, mlir::maned::ManedDialect)
}
