//! The table of executable ops.

use bytemuck::{CheckedBitPattern, NoUninit};

use crate::Key::{self, *};

/// Ops that share a shape rule and a loop structure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// One result element from the elements at the same place; a rank-0 operand broadcasts.
    Elementwise,
    Matrix,
    Reduction,
    /// Each element depends on the others along an axis, or on its channel.
    Normalization,
    Spatial,
    Layout,
    Constructor,
    /// A whole algorithm that the runtime computes. Its result's shape may depend on data.
    Service,
}

struct Row {
    names: &'static [&'static str],
    family: Family,
    arity: usize,
    keys: &'static [Key],
    opcode: Option<u8>,
}

macro_rules! ops {
    ($($kind:ident $names:tt $family:ident $arity:literal $keys:tt $opcode:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, NoUninit, CheckedBitPattern)]
        #[repr(u32)]
        pub enum OpKind { $($kind),* }

        impl OpKind {
            pub const ALL: &[OpKind] = &[$(OpKind::$kind),*];
        }

        static ROWS: &[Row] = &[$(Row {
            names: &$names,
            family: Family::$family,
            arity: $arity,
            keys: &$keys,
            opcode: $opcode,
        }),*];
    };
}

ops! {
    // Variant, spellings, family, arity, parameters, bark opcode.
    Add         ["add", "elemwise_add"]    Elementwise   2 [] Some(0x11);
    Sub         ["sub", "elemwise_sub"]    Elementwise   2 [] Some(0x12);
    Mul         ["mul", "elemwise_mul"]    Elementwise   2 [] Some(0x13);
    Div         ["div", "elemwise_div"]    Elementwise   2 [] Some(0x14);
    ScalarMul   ["scalar_mul"]             Elementwise   2 [] Some(0x15);
    Gt          ["gt", ">"]                Elementwise   2 [] Some(0x70);
    Lt          ["lt", "<"]                Elementwise   2 [] Some(0x71);
    Eq          ["eq", "=="]               Elementwise   2 [] Some(0x72);
    Ge          ["ge", ">="]               Elementwise   2 [] Some(0x73);
    Le          ["le", "<="]               Elementwise   2 [] Some(0x74);
    Ne          ["ne", "!="]               Elementwise   2 [] Some(0x75);
    And         ["and"]                    Elementwise   2 [] Some(0x80);
    Or          ["or"]                     Elementwise   2 [] Some(0x81);
    Xor         ["xor"]                    Elementwise   2 [] Some(0x82);
    Not         ["not"]                    Elementwise   1 [] Some(0x83);
    Relu        ["relu"]                   Elementwise   1 [] Some(0x20);
    Abs         ["abs"]                    Elementwise   1 [] None;
    Clip        ["clip"]                   Elementwise   1 [Lo, Hi] None;
    Isqrt       ["isqrt"]                  Elementwise   1 [] None;
    Sqrt        ["sqrt"]                   Elementwise   1 [] None;
    Sigmoid     ["sigmoid"]                Elementwise   1 [] Some(0x21);
    Tanh        ["tanh"]                   Elementwise   1 [] Some(0x22);
    Exp         ["exp"]                    Elementwise   1 [] None;
    Matmul      ["matmul"]                 Matrix        2 [] Some(0x10);
    Transpose   ["transpose"]              Matrix        1 [] Some(0x40);
    Determinant ["determinant"]            Matrix        1 [] None;
    Adjugate    ["adjugate"]               Matrix        1 [] None;
    Sum         ["tensor_sum"]             Reduction     1 [Axis] Some(0x60);
    Mean        ["tensor_mean"]            Reduction     1 [Axis] Some(0x61);
    Max         ["tensor_max"]             Reduction     1 [Axis] Some(0x62);
    Min         ["tensor_min"]             Reduction     1 [Axis] Some(0x63);
    Argmax      ["argmax"]                 Reduction     1 [Axis] None;
    Argmin      ["argmin"]                 Reduction     1 [Axis] None;
    Softmax     ["softmax"]                Normalization 1 [Axis] Some(0x23);
    Layernorm   ["layernorm"]              Normalization 1 [Axis] Some(0x52);
    Batchnorm   ["batchnorm"]              Normalization 5 [] Some(0x53);
    Conv2d      ["conv2d"]                 Spatial       2 [Stride, Padding] Some(0x30);
    Maxpool2d   ["maxpool2d"]              Spatial       1 [KernelSize, Stride] Some(0x31);
    Avgpool2d   ["avgpool2d"]              Spatial       1 [KernelSize, Stride] Some(0x32);
    Reshape     ["reshape"]                Layout        1 [Rows, Cols, Dim0, Dim1, Dim2, Dim3] Some(0x42);
    Concat      ["concat"]                 Layout        2 [Axis] Some(0x41);
    Split       ["split"]                  Layout        1 [Sections, Axis, Index] Some(0x43);
    Slice       ["slice"]                  Layout        1 [Axis, Index] None;
    Zeros       ["zeros"]                  Constructor   2 [] None;
    Ones        ["ones"]                   Constructor   2 [] None;
    Full        ["full"]                   Constructor   3 [] None;
    Eye         ["eye"]                    Constructor   1 [] None;
    Diag        ["diag", "from_spectrum"]  Constructor   1 [] None;
    Range       ["range"]                  Constructor   1 [] None;
    Band        ["band"]                   Constructor   4 [] None;
    Tridiag     ["tridiag"]                Constructor   4 [] None;
    Random      ["random"]                 Constructor   2 [Stream] None;

    PackRows        ["pack_rows"]          Service       1 [Bits] None;
    PackedMatmul    ["packed_matmul"]      Service       2 [] None;
    ProfileVector   ["profile_vector"]     Service       1 [] None;
    MlPredict       ["ml_predict"]         Service       2 [] None;
    Kmeans          ["kmeans"]             Service       1 [K, Iters, Standardize] None;
    Knn             ["knn"]                Service       2 [K, Standardize] None;
    NaiveBayes      ["naive_bayes"]        Service       2 [Standardize] None;
    DecisionTree    ["decision_tree"]      Service       2 [MaxDepth, MinSamples] None;
    IsolationForest ["isolation_forest"]   Service       1 [Trees, MaxDepth, Seed] None;
    Pca             ["pca"]                Service       1 [Components, Standardize] None;
    PcaPart         ["pca_part"]           Service       2 [Components, Index] None;
}

/// In the order of their algorithms' ids.
const FITS: [OpKind; 6] = {
    use OpKind::*;
    [Kmeans, Knn, NaiveBayes, DecisionTree, IsolationForest, Pca]
};
const FIRST_FIT_ID: i64 = 4;

impl OpKind {
    /// Finds the op by any of its spellings.
    pub fn named(name: &str) -> Option<OpKind> {
        OpKind::ALL.iter().copied().find(|kind| kind.spellings().contains(&name))
    }

    /// The op that fits the algorithm with this id, if one op does.
    pub fn fit(algorithm: i64) -> Option<OpKind> {
        FITS.get(usize::try_from(algorithm.checked_sub(FIRST_FIT_ID)?).ok()?).copied()
    }

    /// The id of the algorithm whose model the op gives.
    pub fn fitted_algorithm(self) -> Option<i64> {
        FITS.iter().position(|&fit| fit == self).map(|position| FIRST_FIT_ID + position as i64)
    }

    /// Whether the result is a model or a packed value, whose slots are not numbers at the
    /// program's scale and so are never saturated.
    pub fn gives_descriptor(self) -> bool {
        self == OpKind::PackRows || FITS.contains(&self)
    }

    /// The op's name in messages and in the `maned` dialect.
    pub fn name(self) -> &'static str {
        self.row().names[0]
    }

    /// How a program writes it. The ops behind `calc::ml::` definitions have no word.
    pub fn spellings(self) -> &'static [&'static str] {
        if self == OpKind::PcaPart || FITS.contains(&self) { &[] } else { self.row().names }
    }

    pub fn family(self) -> Family {
        self.row().family
    }

    pub fn arity(self) -> usize {
        self.row().arity
    }

    pub fn keys(self) -> &'static [Key] {
        self.row().keys
    }

    /// The keys that a program may write only with this value, which is what the op does anyway.
    pub fn fixed_keys(self) -> &'static [(Key, i64)] {
        match self {
            OpKind::Maxpool2d | OpKind::Avgpool2d => &[(Padding, 0)],
            _ => &[],
        }
    }

    /// The op's code in bark IR, if a worker has the op.
    pub fn opcode(self) -> Option<u8> {
        self.row().opcode
    }

    /// How many leading operands give a dimension of the result by their value.
    pub fn size_operands(self) -> usize {
        match self {
            OpKind::Zeros | OpKind::Ones | OpKind::Full | OpKind::Random => 2,
            OpKind::Eye | OpKind::Range | OpKind::Band | OpKind::Tridiag => 1,
            _ => 0,
        }
    }

    fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }
}
