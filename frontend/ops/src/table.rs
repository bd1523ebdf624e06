//! The table of executable ops.

use bytemuck::{CheckedBitPattern, NoUninit};

use crate::Immediate;
use crate::Key::{self, *};
use crate::Places::*;
use crate::row::Fallback::{self, *};
use crate::row::{PLAIN, Traits};

pub(crate) struct Row {
    pub summary: &'static str,
    pub names: &'static [&'static str],
    pub family: Family,
    pub arity: usize,
    pub keys: &'static [(Key, Fallback)],
    pub traits: Traits,
}

macro_rules! ops {
    ($(#[$about:meta] $family:ident {
        $(#[doc = $summary:literal] $kind:ident $names:tt $arity:literal
            [$($key:ident $(= $fallback:expr)?),*] $(, $trait:ident: $value:expr)*;)*
    })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, NoUninit, CheckedBitPattern)]
        #[repr(u32)]
        pub enum OpKind { $($($kind,)*)* }

        /// Ops that share a shape rule and a file. Matching on this, and then on the op within its
        /// family, leaves no op to a catch-all arm.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Family { $(#[$about] $family(family::$family)),* }

        pub mod family {$(
            #[derive(Clone, Copy, Debug, PartialEq, Eq)]
            pub enum $family { $($kind),* }
        )*}

        impl OpKind {
            pub const ALL: &[OpKind] = &[$($(OpKind::$kind,)*)*];
        }

        pub(crate) static ROWS: &[Row] = &[$($(Row {
            summary: $summary.trim_ascii(),
            names: &$names,
            family: Family::$family(family::$family::$kind),
            arity: $arity,
            keys: &[$(($key, [$($fallback,)? Unstated][0])),*],
            traits: Traits { $($trait: $value,)* ..PLAIN },
        },)*)*];
    };
}

// Each row has the op's meaning, with its edge cases, then its spellings, its arity, its keys with
// their defaults, and its traits. The ops of the `maned` dialect are generated from these.
ops! {
    /// One result element from the elements at the same place; a rank-0 operand broadcasts.
    Elementwise {
        /// Wrapping sum
        Add ["add", "elemwise_add"] 2 [], opcode: Some(0x11), commutes: true, places: Kept;
        /// Wrapping difference
        Sub ["sub", "elemwise_sub"] 2 [], opcode: Some(0x12), places: Kept;
        /// Wrapping product, not rescaled
        Mul ["mul", "elemwise_mul"] 2 [], opcode: Some(0x13), commutes: true, places: Added;
        /// Quotient rounded toward zero; 0 for a zero divisor; MIN / -1 wraps to MIN
        Div ["div", "elemwise_div"] 2 [], opcode: Some(0x14);
        /// Product with a one-element operand of any rank; the result has the other's shape
        ScalarMul ["scalar_mul"] 2 [], opcode: Some(0x15);
        /// a * b / c, exact until it is rounded; 0 for a zero c; refuses a result outside int32
        Muldiv ["muldiv"] 3 [Round = Is(0)], wraps: false, reserved: false;
        /// The quotient rounded down, then the remainder with the divisor's sign; both 0 for a zero divisor
        Divmod ["divmod"] 2 [Output], results: 2, reserved: false;
        /// The second where the first is nonzero, else the third
        Select ["select"] 3 [], reserved: false;
        /// The lesser
        Minimum ["minimum"] 2 [], commutes: true, places: Kept, reserved: false;
        /// The greater
        Maximum ["maximum"] 2 [], commutes: true, places: Kept, reserved: false;
        /// 1 where greater, else 0
        Gt ["gt", ">"] 2 [], opcode: Some(0x70), reserved: false;
        /// 1 where less, else 0
        Lt ["lt", "<"] 2 [], opcode: Some(0x71), reserved: false;
        /// 1 where equal, else 0
        Eq ["eq", "=="] 2 [], opcode: Some(0x72), commutes: true, reserved: false;
        /// 1 where greater or equal, else 0
        Ge ["ge", ">="] 2 [], opcode: Some(0x73), reserved: false;
        /// 1 where less or equal, else 0
        Le ["le", "<="] 2 [], opcode: Some(0x74), reserved: false;
        /// 1 where different, else 0
        Ne ["ne", "!="] 2 [], opcode: Some(0x75), commutes: true, reserved: false;
        /// 1 where both are nonzero, else 0
        And ["and"] 2 [], opcode: Some(0x80), commutes: true;
        /// 1 where either is nonzero, else 0
        Or ["or"] 2 [], opcode: Some(0x81), commutes: true;
        /// 1 where just one is nonzero, else 0
        Xor ["xor"] 2 [], opcode: Some(0x82), commutes: true;
        /// 1 where zero, else 0
        Not ["not"] 1 [], opcode: Some(0x83);
        /// The element, or 0 if it is negative
        Relu ["relu"] 1 [], opcode: Some(0x20), places: Kept;
        /// Magnitude; that of MIN wraps to MIN
        Abs ["abs"] 1 [], places: Kept;
        /// The opposite; that of MIN wraps to MIN
        Neg ["neg"] 1 [], places: Kept, reserved: false;
        /// -1, 0 or 1
        Sign ["sign"] 1 [], reserved: false;
        /// The element held within the bounds; a missing bound is open
        Clip ["clip"] 1 [Lo = Is(i32::MIN), Hi = Is(i32::MAX)], places: Kept;
        /// Floor of the root; refuses a negative element
        Isqrt ["isqrt"] 1 [], domain: Some((0, "is negative")), places: Decoded;
        /// Nearest root at the scale; refuses a negative element
        Sqrt ["sqrt"] 1 [], domain: Some((0, "is negative")), places: Decoded;
        /// Interpolated table, flat outside [-16, 16]
        Sigmoid ["sigmoid"] 1 [], opcode: Some(0x21), places: Decoded;
        /// Interpolated table, flat outside [-8, 8]
        Tanh ["tanh"] 1 [], opcode: Some(0x22), places: Decoded;
        /// Interpolated table; refuses an element above 7.616
        Exp ["exp"] 1 [], domain: Some((0, "stands for more than 7.616, where exp ends")),
            places: Decoded;
    }
    /// Products of matrices, and functions of one.
    Matrix {
        /// Wrapping matrix product, not rescaled; zeros for an empty inner dimension
        Matmul ["matmul"] 2 [], opcode: Some(0x10), places: Added;
        /// A matrix with rows and columns exchanged
        Transpose ["transpose"] 1 [], opcode: Some(0x40), places: Kept;
        /// Exact determinant, wrapped; side 1 to 8
        Determinant ["determinant"] 1 [];
        /// Transposed cofactors, wrapped; side 1 to 8
        Adjugate ["adjugate"] 1 [];
    }
    /// Along the axis, or without one of the whole tensor to shape `[1]`.
    Reduction {
        /// Wrapping sum; an empty operand gives [0]
        Sum ["tensor_sum"] 1 [Axis], opcode: Some(0x60), places: Kept;
        /// Unwrapped sum over the count, toward zero
        Mean ["tensor_mean"] 1 [Axis], opcode: Some(0x61);
        /// Greatest element; refuses an empty operand
        Max ["tensor_max"] 1 [Axis], opcode: Some(0x62), places: Kept;
        /// Least element; refuses an empty operand
        Min ["tensor_min"] 1 [Axis], opcode: Some(0x63), places: Kept;
        /// Index of the first greatest element
        Argmax ["argmax"] 1 [Axis];
        /// Index of the first least element
        Argmin ["argmin"] 1 [Axis];
    }
    /// Each element depends on the others along an axis, or on its channel.
    Normalization {
        /// Table exponentials over their sum, along the axis or else the last
        Softmax ["softmax"] 1 [Axis = Is(-1)], opcode: Some(0x23), places: Decoded,
            immediate: Immediate::Axis;
        /// Zero mean and unit variance along the last axis; zeros for a constant row
        Layernorm ["layernorm"] 1 [Axis = Is(-1)], opcode: Some(0x52), places: Decoded;
        /// Inference along the last axis; refuses a negative variance, gives beta for a zero one
        Batchnorm ["batchnorm"] 5 [], opcode: Some(0x53),
            domain: Some((2, "is a negative variance"));
    }
    /// Windows on an image.
    Spatial {
        /// Wrapping cross-correlation with zero padding; a negative padding crops
        Conv2d ["conv2d"] 2 [Stride = Is(1), Padding = Is(0)], opcode: Some(0x30),
            immediate: Immediate::Convolution;
        /// Greatest element of each square window
        Maxpool2d ["maxpool2d"] 1 [KernelSize, Stride = Like(KernelSize)], opcode: Some(0x31),
            fixed_keys: &[(Padding, 0)], immediate: Immediate::Pool;
        /// Unwrapped sum of each square window over its size, toward zero
        Avgpool2d ["avgpool2d"] 1 [KernelSize, Stride = Like(KernelSize)], opcode: Some(0x32),
            fixed_keys: &[(Padding, 0)], immediate: Immediate::Pool;
    }
    /// These only move elements.
    Layout {
        /// The same elements in order; one -1 is inferred
        Reshape ["reshape"] 1 [Rows = Is(1), Cols = Is(1), Dim0, Dim1, Dim2, Dim3],
            opcode: Some(0x42), places: Kept;
        /// The axes in another order: axis i of the result is the operand's axes[i]
        Permute ["permute"] 1 [Axes], places: Kept, reserved: false;
        /// Two tensors of one rank, joined along the axis
        Concat ["concat"] 2 [Axis = Is(0)], opcode: Some(0x41), places: Kept,
            immediate: Immediate::Axis;
        /// One of several equal pieces along the axis
        Split ["split"] 1 [Sections, Axis = Is(0), Index = Is(0)], opcode: Some(0x43), places: Kept;
        /// The plane at the index, with the axis removed
        Slice ["slice"] 1 [Axis = Is(0), Index = Is(0)], places: Kept;
    }
    /// Their dimensions are values, so a result's shape may depend on data.
    Constructor {
        /// A matrix of 0
        Zeros ["zeros"] 2 [], sizes: 2;
        /// A matrix of the stored 1
        Ones ["ones"] 2 [], sizes: 2;
        /// A matrix of one value
        Full ["full"] 3 [], sizes: 2;
        /// The stored 1 on the diagonal
        Eye ["eye"] 1 [], sizes: 1;
        /// A vector on the diagonal
        Diag ["diag", "from_spectrum"] 1 [];
        /// The integers from 0
        Range ["range"] 1 [], sizes: 1;
        /// A value where row - column <= lower and column - row <= upper
        Band ["band"] 4 [], sizes: 1;
        /// Three values on the three middle diagonals
        Tridiag ["tridiag"] 4 [], sizes: 1;
        /// SplitMix64 modulo 100; sites differ in their stream, so they are never merged
        Random ["random"] 2 [Stream], sizes: 2;
    }
    /// A whole algorithm that the runtime computes. Its result's shape may depend on data.
    Service {
        /// A matrix in blocks of 64 with a decimal exponent each, rounded half to even
        PackRows ["pack_rows"] 1 [Bits = Is(8)];
        /// Product with packed weights, rounded half to even once a block; refuses a plain matrix
        PackedMatmul ["packed_matmul"] 2 [];
        /// 33 exact properties of a matrix
        ProfileVector ["profile_vector"] 1 [];
        /// A model's answers for the rows; refuses a bad descriptor, another scale or another width
        MlPredict ["ml_predict"] 2 [], places: Decoded;
        /// Lloyd's centroids from evenly spread rows; ties go to the lowest, and means truncate
        Kmeans ["kmeans"] 1 [K = Is(3), Iters = Is(20), Standardize], places: Decoded,
            algorithm: Some(4);
        /// Keeps the rows and labels; refuses k outside 1..rows
        Knn ["knn"] 2 [K = Is(3), Standardize], places: Decoded, algorithm: Some(5);
        /// Each class's count, and its mean and variance of each feature
        NaiveBayes ["naive_bayes"] 2 [Standardize], places: Decoded, algorithm: Some(6);
        /// CART by Gini purity; the first of equal splits wins
        DecisionTree ["decision_tree"] 2 [MaxDepth = Is(8), MinSamples = Is(2)], places: Decoded,
            algorithm: Some(7);
        /// Trees of random cuts, drawn by SplitMix64 from the seed
        IsolationForest ["isolation_forest"] 1 [Trees = Is(50), MaxDepth = Is(10), Seed = Is(42)],
            places: Decoded, algorithm: Some(8);
        /// Leading eigenvectors of the exact covariance, by Jacobi rotations in fixed point
        Pca ["pca"] 1 [Components = Is(2), Standardize], places: Decoded, algorithm: Some(9);
        /// A pca model's loadings, variances, explained percentages or total variance, by index
        PcaPart ["pca_part"] 2 [Components = Is(2), Index], wraps: false;
    }
}
