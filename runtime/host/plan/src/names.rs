//! Says that a name is unknown, and what may have been meant.

const MOST_LISTED: usize = 12;
/// A request can hold a name of any length.
const MOST_NAME_BYTES: usize = 256;

pub fn unknown_name<'a>(kind: &str, name: &str, known: impl Iterator<Item = &'a str>) -> String {
    let (name, known) = (&name[..name.floor_char_boundary(MOST_NAME_BYTES)], Vec::from_iter(known));
    let distance = |candidate: &&&str| strsim::osa_distance(name, candidate);
    let advice = match known.iter().min_by_key(distance) {
        None => "it declares none".to_owned(),
        Some(nearest) if distance(&nearest) <= name.len().div_ceil(3) => {
            format!("did you mean '{nearest}'?")
        }
        Some(nearest) if known.len() > MOST_LISTED => format!("the nearest is '{nearest}'"),
        Some(_) => format!("it has '{}'", known.join("', '")),
    };
    format!("the program has no {kind} named '{}'; {advice}", name.escape_debug())
}
