// The maned dialect: one op for each of the language's, on int32 tensors of any known or
// unknown shape. An op that can refuse is still Pure, because dropped code cannot fail.

include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Maned_Dialect : Dialect {
  let name = "maned";
  let summary = "Maned flows: straight-line tensor code in wrapping int32";
  let cppNamespace = "::mlir::maned";
}

def Maned_Tensor : TensorOf<[I32]>;

def Maned_Int32Attr : ConfinedAttr<I64Attr, [AttrConstraint<
    CPred<"::llvm::isInt<32>(::llvm::cast<::mlir::IntegerAttr>($_self).getInt())">,
    "that fits int32">]>;
def Maned_Parameter : OptionalAttr<Maned_Int32Attr>;

def Maned_BoundsAttr : ConfinedAttr<DenseI64ArrayAttr, [AttrConstraint<
    CPred<"::mlir::maned::isInt32Interval($_self)">, "that holds two ordered int32 bounds">]>;

// The verifier asks the same shape rule that the interpreter and the runtime use.
def Maned_FollowsShapeRule : NativeOpTrait<"FollowsShapeRule"> {
  let cppNamespace = "::mlir::maned";
}

class Maned_Op<string mnemonic, list<Trait> traits = []> : Op<Maned_Dialect, mnemonic, traits>;

//===----------------------------------------------------------------------===//
// Structure
//===----------------------------------------------------------------------===//

def Maned_FlowOp : Maned_Op<"flow", [IsolatedFromAbove, Symbol, NoRegionArguments,
    HasParent<"::mlir::ModuleOp">,
    PredOpTrait<"it holds maned ops alone, parameters first and a return last",
                CPred<"::mlir::maned::isFlowBody($_op.getRegion(0))">>]> {
  let summary = "A flow after inlining and unrolling";
  let description = [{
    The stored integer `10^quantres` stands for 1. Each result element wraps to int32, unless
    `trap` refuses the run at the first that does not fit, or `saturate` gives bounds to clamp
    it to. An `internal` flow, such as the constructor of an input, may not have to run.

    ```mlir
    maned.flow @layer attributes {quantres = 2} {
      %x = maned.parameter "x" : tensor<?x64xi32>
      %y = maned.relu %x : (tensor<?x64xi32>) -> tensor<?x64xi32>
      maned.return ["y"] %y : tensor<?x64xi32>
    }
    ```
  }];
  let arguments = (ins
    SymbolNameAttr:$sym_name,
    ConfinedAttr<I64Attr, [IntMinValue<0>, IntMaxValue<9>]>:$quantres,
    UnitAttr:$trap,
    OptionalAttr<Maned_BoundsAttr>:$saturate,
    UnitAttr:$internal);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = "$sym_name attr-dict-with-keyword $body";
}

def Maned_ParameterOp : Maned_Op<"parameter", [HasParent<"FlowOp">, Maned_FollowsShapeRule]> {
  let summary = "The next input of the flow; its type and `range` are the user's promises";
  let description = [{ It is not Pure, because an unused parameter is still passed. }];
  let arguments = (ins StrAttr:$label, OptionalAttr<Maned_BoundsAttr>:$range);
  let results = (outs Maned_Tensor:$result);
  let assemblyFormat = "$label attr-dict `:` type($result)";
}

def Maned_ConstantOp : Maned_Op<"constant", [Pure, HasParent<"FlowOp">,
    AllTypesMatch<["value", "result"]>, Maned_FollowsShapeRule]> {
  let summary = "A literal, or a frozen input";
  let arguments = (ins I32ElementsAttr:$value);
  let results = (outs StaticShapeTensorOf<[I32]>:$result);
  let assemblyFormat = "attr-dict $value";
}

def Maned_ReturnOp : Maned_Op<"return", [Pure, Terminator, HasParent<"FlowOp">,
    PredOpTrait<"each value has a label", CPred<"$labels.size() == $_op.getNumOperands()">>]> {
  let summary = "The named results of the flow";
  let arguments = (ins StrArrayAttr:$labels, Variadic<Maned_Tensor>:$values);
  let assemblyFormat = "$labels attr-dict ($values^ `:` type($values))?";
}

def Maned_FusedOp : Maned_Op<"fused", [RecursiveMemoryEffects, NoRegionArguments,
    HasParent<"FlowOp">,
    PredOpTrait<"it holds language ops alone, and yields the last one as its own type",
                CPred<"::mlir::maned::isFusedBody(&$_op)">>]> {
  let summary = "Ops that native code runs in one pass, keeping only the last one's result";
  let results = (outs Maned_Tensor:$result);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = "attr-dict `->` type($result) $body";
}

def Maned_YieldOp : Maned_Op<"yield", [Pure, Terminator, HasParent<"FusedOp">]> {
  let summary = "The result of a group of fused ops";
  let arguments = (ins Maned_Tensor:$value);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}

//===----------------------------------------------------------------------===//
// The language's ops
//===----------------------------------------------------------------------===//

class Maned_LanguageOp<string mnemonic, list<string> operandNames, list<string> keys,
                       string meaning, list<Trait> traits = []>
    : Maned_Op<mnemonic, !listconcat([Pure, ParentOneOf<["FlowOp", "FusedOp"]>,
                                      Maned_FollowsShapeRule], traits)> {
  let summary = meaning;
  let arguments = !con(
    !dag(ins, !listsplat(Maned_Tensor, !size(operandNames)), operandNames),
    !dag(ins, !listsplat(Maned_Parameter, !size(keys)), keys));
  let results = (outs Maned_Tensor:$result);
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
}

class Maned_UnaryOp<string mnemonic, string meaning, list<string> keys = []>
    : Maned_LanguageOp<mnemonic, ["input"], keys, meaning>;

// The operands have equal shapes, or one is a rank-0 scalar.
class Maned_BinaryOp<string mnemonic, string meaning, list<Trait> traits = []>
    : Maned_LanguageOp<mnemonic, ["lhs", "rhs"], [], meaning, traits>;

// With no axis, the whole tensor reduces to shape [1]. An axis that the operand lacks is refused.
class Maned_ReductionOp<string mnemonic, string meaning>
    : Maned_UnaryOp<mnemonic, meaning, ["axis"]>;

def Maned_AddOp : Maned_BinaryOp<"add", "Wrapping sum", [Commutative]>;
def Maned_SubOp : Maned_BinaryOp<"sub", "Wrapping difference">;
def Maned_MulOp : Maned_BinaryOp<"mul", "Wrapping product, not rescaled", [Commutative]>;
def Maned_DivOp : Maned_BinaryOp<"div",
    "Quotient rounded toward zero; 0 for a zero divisor; MIN / -1 wraps to MIN">;
def Maned_ScalarMulOp : Maned_BinaryOp<"scalar_mul",
    "Product with a one-element operand of any rank; the result has the other's shape">;
def Maned_GtOp : Maned_BinaryOp<"gt", "1 where greater, else 0">;
def Maned_LtOp : Maned_BinaryOp<"lt", "1 where less, else 0">;
def Maned_EqOp : Maned_BinaryOp<"eq", "1 where equal, else 0", [Commutative]>;
def Maned_GeOp : Maned_BinaryOp<"ge", "1 where greater or equal, else 0">;
def Maned_LeOp : Maned_BinaryOp<"le", "1 where less or equal, else 0">;
def Maned_NeOp : Maned_BinaryOp<"ne", "1 where different, else 0", [Commutative]>;
def Maned_AndOp : Maned_BinaryOp<"and", "1 where both are nonzero, else 0", [Commutative]>;
def Maned_OrOp : Maned_BinaryOp<"or", "1 where either is nonzero, else 0", [Commutative]>;
def Maned_XorOp : Maned_BinaryOp<"xor", "1 where just one is nonzero, else 0", [Commutative]>;
def Maned_NotOp : Maned_UnaryOp<"not", "1 where zero, else 0">;
def Maned_ReluOp : Maned_UnaryOp<"relu", "The element, or 0 if it is negative">;
def Maned_AbsOp : Maned_UnaryOp<"abs", "Magnitude; that of MIN wraps to MIN">;
def Maned_ClipOp : Maned_LanguageOp<"clip", ["input"], ["lo", "hi"],
    "The element held within the bounds; a missing bound is open",
    [PredOpTrait<"lo is at most hi", CPred<
        "!getLoAttr() || !getHiAttr() || getLoAttr().getInt() <= getHiAttr().getInt()">>]>;
def Maned_IsqrtOp : Maned_UnaryOp<"isqrt", "Floor of the root; refuses a negative element">;
def Maned_SqrtOp : Maned_UnaryOp<"sqrt", "Nearest root at the scale; refuses a negative element">;
def Maned_SigmoidOp : Maned_UnaryOp<"sigmoid", "Interpolated table, flat outside [-16, 16]">;
def Maned_TanhOp : Maned_UnaryOp<"tanh", "Interpolated table, flat outside [-8, 8]">;
def Maned_ExpOp : Maned_UnaryOp<"exp", "Interpolated table; refuses an element above 7.616">;

def Maned_MatmulOp : Maned_LanguageOp<"matmul", ["lhs", "rhs"], [],
    "Wrapping matrix product, not rescaled; zeros for an empty inner dimension">;
def Maned_TransposeOp : Maned_UnaryOp<"transpose", "A matrix with rows and columns exchanged">;
def Maned_DeterminantOp : Maned_UnaryOp<"determinant", "Exact determinant, wrapped; side 1 to 8">;
def Maned_AdjugateOp : Maned_UnaryOp<"adjugate", "Transposed cofactors, wrapped; side 1 to 8">;

def Maned_SumOp : Maned_ReductionOp<"tensor_sum", "Wrapping sum; an empty operand gives [0]">;
def Maned_MeanOp : Maned_ReductionOp<"tensor_mean", "Unwrapped sum over the count, toward zero">;
def Maned_MaxOp : Maned_ReductionOp<"tensor_max", "Greatest element; refuses an empty operand">;
def Maned_MinOp : Maned_ReductionOp<"tensor_min", "Least element; refuses an empty operand">;
def Maned_ArgmaxOp : Maned_ReductionOp<"argmax", "Index of the first greatest element">;
def Maned_ArgminOp : Maned_ReductionOp<"argmin", "Index of the first least element">;

def Maned_SoftmaxOp : Maned_UnaryOp<"softmax",
    "Table exponentials over their sum, along the axis or else the last", ["axis"]>;
def Maned_LayernormOp : Maned_UnaryOp<"layernorm",
    "Zero mean and unit variance along the last axis; zeros for a constant row", ["axis"]>;
def Maned_BatchnormOp : Maned_LanguageOp<"batchnorm", ["input", "mean", "variance", "gamma", "beta"],
    [], "Inference along the last axis; refuses a negative variance, gives beta for a zero one">;

def Maned_Conv2dOp : Maned_LanguageOp<"conv2d", ["image", "kernel"], ["stride", "padding"],
    "Wrapping cross-correlation with zero padding; a negative padding crops">;
def Maned_Maxpool2dOp : Maned_UnaryOp<"maxpool2d",
    "Greatest element of each square window", ["kernel_size", "stride"]>;
def Maned_Avgpool2dOp : Maned_UnaryOp<"avgpool2d",
    "Unwrapped sum of each square window over its size, toward zero", ["kernel_size", "stride"]>;

def Maned_ReshapeOp : Maned_UnaryOp<"reshape", "The same elements in order; one -1 is inferred",
    ["rows", "cols", "dim0", "dim1", "dim2", "dim3"]>;
def Maned_ConcatOp : Maned_LanguageOp<"concat", ["lhs", "rhs"], ["axis"],
    "Two tensors of one rank, joined along the axis">;
def Maned_SplitOp : Maned_UnaryOp<"split",
    "One of several equal pieces along the axis", ["sections", "axis", "index"]>;
def Maned_SliceOp : Maned_UnaryOp<"slice",
    "The plane at the index, with the axis removed", ["axis", "index"]>;

// A constructor's dimensions are values, so its result's shape may depend on data.
def Maned_ZerosOp : Maned_LanguageOp<"zeros", ["rows", "columns"], [], "A matrix of 0">;
def Maned_OnesOp : Maned_LanguageOp<"ones", ["rows", "columns"], [], "A matrix of the stored 1">;
def Maned_FullOp : Maned_LanguageOp<"full", ["rows", "columns", "fill"], [], "A matrix of one value">;
def Maned_EyeOp : Maned_LanguageOp<"eye", ["side"], [], "The stored 1 on the diagonal">;
def Maned_DiagOp : Maned_UnaryOp<"diag", "A vector on the diagonal">;
def Maned_RangeOp : Maned_LanguageOp<"range", ["length"], [], "The integers from 0">;
def Maned_BandOp : Maned_LanguageOp<"band", ["side", "lower", "upper", "fill"], [],
    "A value where row - column <= lower and column - row <= upper">;
def Maned_TridiagOp : Maned_LanguageOp<"tridiag", ["side", "below", "middle", "above"], [],
    "Three values on the three middle diagonals">;
def Maned_RandomOp : Maned_LanguageOp<"random", ["rows", "columns"], [],
    "SplitMix64 modulo 100; sites differ in their stream, so they are never merged"> {
  let arguments = (ins Maned_Tensor:$rows, Maned_Tensor:$columns, I64Attr:$stream);
}

//===----------------------------------------------------------------------===//
// Services: whole algorithms, whose result's shape may depend on data
//===----------------------------------------------------------------------===//

def Maned_PackRowsOp : Maned_UnaryOp<"pack_rows",
    "A matrix in blocks of 64 with a decimal exponent each, rounded half to even", ["bits"]>;
def Maned_PackedMatmulOp : Maned_LanguageOp<"packed_matmul", ["lhs", "weights"], [],
    "Product with packed weights, rounded half to even once a block; refuses a plain matrix">;
def Maned_ProfileVectorOp : Maned_UnaryOp<"profile_vector", "33 exact properties of a matrix">;
def Maned_MlPredictOp : Maned_LanguageOp<"ml_predict", ["model", "rows"], [],
    "A model's answers for the rows; refuses a bad descriptor, another scale or another width">;

// A fit gives a model descriptor, which is never saturated.
def Maned_KmeansOp : Maned_LanguageOp<"kmeans", ["rows"], ["k", "iters", "standardize"],
    "Lloyd's centroids from evenly spread rows; ties go to the lowest, and means truncate">;
def Maned_KnnOp : Maned_LanguageOp<"knn", ["rows", "labels"], ["k", "standardize"],
    "Keeps the rows and labels; refuses k outside 1..rows">;
def Maned_NaiveBayesOp : Maned_LanguageOp<"naive_bayes", ["rows", "labels"], ["standardize"],
    "Each class's count, and its mean and variance of each feature">;
def Maned_DecisionTreeOp : Maned_LanguageOp<"decision_tree", ["rows", "labels"],
    ["max_depth", "min_samples"], "CART by Gini purity; the first of equal splits wins">;
def Maned_IsolationForestOp : Maned_LanguageOp<"isolation_forest", ["rows"], [],
    "Trees of random cuts, drawn by SplitMix64 from the seed"> {
  let arguments = (ins Maned_Tensor:$rows, Maned_Parameter:$trees, Maned_Parameter:$max_depth,
                       OptionalAttr<I64Attr>:$seed);
}
def Maned_PcaOp : Maned_LanguageOp<"pca", ["rows"], ["components", "standardize"],
    "Leading eigenvectors of the exact covariance, by Jacobi rotations in fixed point">;
def Maned_PcaPartOp : Maned_LanguageOp<"pca_part", ["model", "rows"], ["components", "index"],
    "A pca model's loadings, variances, explained percentages or total variance, by index">;
