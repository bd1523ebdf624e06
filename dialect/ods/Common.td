// What the maned and prim dialects share.

include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Maned_Tensor : TensorOf<[I32]>;

def Maned_BoundsAttr : ConfinedAttr<DenseI64ArrayAttr, [AttrConstraint<
    CPred<"::mlir::maned::isInt32Interval($_self)">, "that holds two ordered int32 bounds">]>;

// The verifier asks the same shape rule that the interpreter and the runtime use.
def Maned_FollowsShapeRule : NativeOpTrait<"FollowsShapeRule"> {
  let cppNamespace = "::mlir::maned";
}
