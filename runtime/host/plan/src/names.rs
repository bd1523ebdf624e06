//! Says that a name is unknown, and what may have been meant.

const MOST_LISTED: usize = 12;
/// A request can hold a name of any length.
const MOST_NAME_BYTES: usize = 256;

pub fn unknown_name<'a>(kind: &str, name: &str, known: impl Iterator<Item = &'a str>) -> String {
    let (name, known) = (&name[..name.floor_char_boundary(MOST_NAME_BYTES)], Vec::from_iter(known));
    let advice = match mnc_graph::nearest(name, known.iter().copied()) {
        Some(nearest) => format!("did you mean '{nearest}'?"),
        None if known.is_empty() => "it declares none".to_owned(),
        None if known.len() > MOST_LISTED => {
            format!("it has '{}' and more", known[..MOST_LISTED].join("', '"))
        }
        None => format!("it has '{}'", known.join("', '")),
    };
    format!("the program has no {kind} named '{}'; {advice}", name.escape_debug())
}
