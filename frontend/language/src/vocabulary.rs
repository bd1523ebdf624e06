//! The words that the language gives a meaning, beyond the executable ops of `mnc_ops`.

use std::collections::HashSet;
use std::sync::LazyLock;

use mnc_ops::{Family, Holds, Key, Op, OpKind};

use crate::library::carrier_of;

/// Like `gt`, it is a term only where no value or flow has the name.
pub const SCAN: &str = "scan";
pub const SCAN_KEYS: [&str; 4] = ["flow", "carry", "fixed", "steps"];

pub const DIRECTIVE_KEYS: [&str; 4] = ["quantmax", "quantmin", "quantres", "decimal_places"];

#[rustfmt::skip]
pub const COMBINATORS: &[&str] = &[
    "identity", "kestrel", "kite", "compose", "mockingbird", "bluebird", "bluebird_prime",
    "cardinal", "starling", "thrush", "warbler", "owl", "blackbird", "psi", "phoenix", "vireo",
    "ycombinator",
];

#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    // Namespaces.
    "mnd", "calc", "ml", "in", "frame", "device", "status", "profile", "oc", "ot", "os", "port",
    "receiver", "responser", "memory",
    // Directive keys that are refused.
    "quantrange", "quant", "quantmax_fwd", "quantmin_fwd", "quantres_fwd", "quantmax_grad",
    "quantmin_grad", "quantres_grad", "enable_autodiff", "autodiff", "gradient_checkpointing",
    "checkpoint_every", "routing_policy", "register_backward", "backpropagation",
    // Keywords and types.
    "lambda_flow", "lambda_symphony", "lambda_calculator", "channels", "return", "repeat", "end",
    "lambda", "true", "false", "unknown", "fpga", "cpu", "write",
    "number", "tensor", "text", "string", "dictionary",
];

pub fn is_reserved(name: &str) -> bool {
    static RESERVED: LazyLock<HashSet<&str>> = LazyLock::new(|| {
        let terms = term_names()
            .filter(|&name| name != SCAN && OpKind::named(name).is_none_or(OpKind::is_reserved));
        terms.chain([KEYWORDS, COMBINATORS, &DIRECTIVE_KEYS].concat()).collect()
    });
    RESERVED.contains(name)
}

/// Whether a value of this name would be refused, or would hide an op or a flow that mnc carries.
pub fn has_meaning(name: &str) -> bool {
    is_reserved(name) || term_names().any(|term| term == name) || carrier_of(name).is_some()
}

/// The words that can stand as a term.
pub fn term_names<'a>() -> impl Iterator<Item = &'a str> {
    let executable = OpKind::ALL.iter().flat_map(|kind| kind.spellings().iter().copied());
    let names = executable.chain(LISTED.iter().map(|op| op.name)).chain([SCAN]);
    names.chain(SHUFFLES.iter().map(|shuffle| shuffle.name)).map(|name| -> &'a str { name })
}

/// A stack op. It pops `taken` values and pushes those at the positions `given`, deepest first.
pub struct Shuffle {
    name: &'static str,
    pub taken: usize,
    pub given: &'static [usize],
}

const SHUFFLES: &[Shuffle] = &[
    Shuffle { name: "dup", taken: 1, given: &[0, 0] },
    Shuffle { name: "drop", taken: 1, given: &[] },
    Shuffle { name: "swap", taken: 2, given: &[1, 0] },
    Shuffle { name: "over", taken: 2, given: &[0, 1, 0] },
    Shuffle { name: "rot", taken: 3, given: &[1, 2, 0] },
    Shuffle { name: "-rot", taken: 3, given: &[2, 0, 1] },
];

impl Shuffle {
    pub fn named(name: &str) -> Option<&'static Shuffle> {
        SHUFFLES.iter().find(|shuffle| shuffle.name == name)
    }
}

#[derive(Clone, Copy)]
pub enum Operation {
    Executable(Op),
    Listed(&'static ListedOp),
}

/// An op of the registry that no flow graph can hold.
pub struct ListedOp {
    pub name: &'static str,
    arity: usize,
    /// `None` if it takes any key.
    keys: Option<&'static [&'static str]>,
    pub status: Status,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    /// The frontend puts something else in its place, or refuses it if a return needs it.
    StandIn,
    /// The language gives it no meaning.
    RegistryOnly,
}

const fn stand_in(name: &'static str, arity: usize) -> ListedOp {
    ListedOp { name, arity, keys: None, status: Status::StandIn }
}

const fn registry_only(name: &'static str, arity: usize, keys: &'static [&str]) -> ListedOp {
    ListedOp { name, arity, keys: Some(keys), status: Status::RegistryOnly }
}

/// Stands for the body of a `calc::ml::` definition that expands into several flows.
pub const MODEL_FIT: &ListedOp = &stand_in("calc::ml::", 0);

/// Stands for a term that the top level may hold but that gives no tensor, such as a string.
pub const NO_TENSOR: &ListedOp = &stand_in("no tensor", 0);

const LISTED: &[ListedOp] = &[
    stand_in("ml_fit", 2),
    stand_in("synth", 0),
    registry_only("inverse", 1, &[]),
    registry_only("txt.read", 1, &[]),
    registry_only("selective_scan", 2, &[]),
    registry_only("s4_layer", 2, &[]),
    registry_only("tensor.init", 0, &["shape", "dtype"]),
    registry_only("get_timestamp", 0, &[]),
];

impl Operation {
    pub fn named(name: &str) -> Option<Self> {
        let listed = || LISTED.iter().find(|op| op.name == name).map(Operation::Listed);
        OpKind::named(name).map(|kind| Operation::Executable(kind.into())).or_else(listed)
    }

    pub fn name(&self) -> &'static str {
        match self {
            Operation::Executable(op) => op.kind.name(),
            Operation::Listed(op) => op.name,
        }
    }

    pub fn op(&self) -> Option<&Op> {
        match self {
            Operation::Executable(op) => Some(op),
            Operation::Listed(_) => None,
        }
    }

    pub fn kind(&self) -> Option<OpKind> {
        self.op().map(|op| op.kind)
    }

    pub fn arity(&self) -> usize {
        match self {
            Operation::Executable(op) => op.kind.arity(),
            Operation::Listed(op) => op.arity,
        }
    }

    /// The keys that a program may give it, or `None` if it takes any.
    pub fn keys(&self) -> Option<Vec<&'static str>> {
        match self {
            Operation::Executable(op) => {
                let written = op.kind.keys().filter(|key| key.holds() != Holds::Internal);
                Some(written.map(Key::name).collect())
            }
            Operation::Listed(op) => op.keys.map(<[_]>::to_vec),
        }
    }

    pub fn is_constructor(&self) -> bool {
        self.kind()
            .map_or(self.name() == "synth", |kind| matches!(kind.family(), Family::Constructor(_)))
    }

    pub fn runs_on_workers(&self) -> bool {
        // The client drives a loop, and the worker computes its steps.
        self.kind()
            .is_some_and(|kind| kind.opcode().is_some() || matches!(kind.family(), Family::Loop(_)))
    }
}
