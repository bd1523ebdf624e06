//! The language's limits, then the ones that keep any input from exhausting the compiler.

/// What one bark job holds, and so a flow in Maned. They are counted as [`MAX_VALUES`] is.
pub const JOB_VALUES: usize = 4096;
/// The same for [`MAX_PORTS`].
pub const JOB_PORTS: usize = 16;
/// The passes of a `repeat`, and the depth of an `@unroll`.
pub const MAX_COUNT: u32 = 256;
/// The passes of a `repeat` times the statements in its body.
pub const MAX_REPEATED_STATEMENTS: usize = 4096;
/// The values in the list of a `calc::ml::` sweep.
pub const MAX_CONFIGURATIONS: usize = 256;

/// Parameters, distinct literals and ops in one flow, once dead values are dropped.
pub const MAX_VALUES: usize = 1 << 19;
/// The parameters of a scheduled flow, and also its returns.
pub const MAX_PORTS: usize = 4096;
/// A program's own file and its libraries.
pub const MAX_FILES: usize = 4096;
/// This and the tokens count all the files together.
pub const MAX_SOURCE_BYTES: usize = 64 << 20;
/// Line ends and comments included. A tensor literal is one, unless it is the value of a key.
pub const MAX_TOKENS: usize = 1 << 21;
/// The strings that one statement writes and others use again, counted at each use.
pub const MAX_COPIED_BYTES: usize = 64 << 20;
pub const MAX_NAME_BYTES: usize = 1024;
/// How many brackets may be open at once, which is also the largest rank of a literal.
pub const MAX_NESTING: usize = 256;
/// The work of inlining and unrolling a whole program, dead values included. A call is charged
/// for its frame, so this bounds the depth of calls too.
pub const MAX_EXPANSION_STEPS: usize = 1 << 22;
/// All the live values of a program, with those of its fits. Each counts as [`BYTES_PER_VALUE`]
/// and the names that it keeps for messages.
pub const MAX_GRAPH_BYTES: usize = 256 << 20;
pub const BYTES_PER_VALUE: usize = 256;
/// How many errors are kept, and also how many warnings. The rest are only counted.
pub const MAX_DIAGNOSTICS: usize = 100;
