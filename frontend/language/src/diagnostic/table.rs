//! Turns the table of problems into their enum and its methods.

macro_rules! problems {
    ($($severity:ident {$(
        $name:ident $({ $($field:ident: $type:ty),* })? [$($code:ident)?]
        $message:literal $(, $help:literal)?;
    )*})*) => {
        #[derive(Clone, Debug, PartialEq)]
        pub enum Problem { $($($name $({ $($field: $type),* })?,)*)* }

        impl Problem {
            pub fn severity(&self) -> Severity {
                match self { $($(Problem::$name { .. })|* => Severity::$severity,)* }
            }

            pub fn code(&self) -> Option<Code> {
                match self { $($(Problem::$name { .. } => None$(.or(Some(Code::$code)))?,)*)* }
            }

            /// A way forward, shown under the source line.
            #[allow(unused_variables, reason = "a field may serve only the message")]
            pub fn help(&self) -> Option<String> {
                match self {
                    $($(Problem::$name { $($($field),*)? } => None$(.or(Some(format!($help))))?,)*)*
                }
            }
        }

        impl fmt::Display for Problem {
            #[allow(unused_variables, reason = "a field may serve only the help")]
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self { $($(Problem::$name { $($($field),*)? } => write!(f, $message),)*)* }
            }
        }
    };
}

pub(super) use problems;
