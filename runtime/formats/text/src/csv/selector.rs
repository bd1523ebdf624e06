//! Picks columns by name or by position.

use crate::quoted;

const MOST_NAMES_LISTED: usize = 12;

pub enum Item<'a> {
    /// Counted from 0.
    Position(usize),
    Name(&'a str),
}

pub fn parse(selector: &str) -> Result<Vec<Item<'_>>, String> {
    let items = selector.split(',').map(str::trim).filter(|item| !item.is_empty());
    items.map(parse_item).collect()
}

fn parse_item(item: &str) -> Result<Item<'_>, String> {
    if !item.bytes().all(|byte| byte.is_ascii_digit()) {
        return Ok(Item::Name(item));
    }
    let position = item.parse().ok().and_then(|position: usize| position.checked_sub(1));
    position
        .map(Item::Position)
        .ok_or_else(|| format!("there is no column {item}: positions count from 1"))
}

/// The column that each item selects, in a table of this width.
pub fn resolve(
    items: &[Item],
    header: Option<&[Vec<u8>]>,
    width: usize,
    notes: &mut Vec<String>,
) -> Result<Vec<usize>, String> {
    let column = |item: &Item| match (item, header) {
        (&Item::Position(column), _) if column < width => Ok(column),
        (Item::Position(column), _) => {
            Err(format!("there is no column {}: the table has {width}", column + 1))
        }
        (Item::Name(name), Some(header)) => find(name, header, notes),
        (Item::Name(name), None) => Err(format!(
            "there is no header row to find the column '{name}' in; select it by position"
        )),
    };
    items.iter().map(column).collect()
}

fn find(name: &str, header: &[Vec<u8>], notes: &mut Vec<String>) -> Result<usize, String> {
    if let Some(column) = only_match(name, header, |heading| heading == name)? {
        return Ok(column);
    }
    let lowered = name.to_lowercase();
    let column = only_match(name, header, |heading| heading.to_lowercase() == lowered)?
        .ok_or_else(|| not_found(name, header))?;
    notes.push(format!("'{name}' selects the column {}, ignoring case", quoted(&header[column])));
    Ok(column)
}

fn only_match(
    name: &str,
    header: &[Vec<u8>],
    is_match: impl Fn(&str) -> bool,
) -> Result<Option<usize>, String> {
    let matches = |&column: &usize| {
        let Ok(heading) = str::from_utf8(&header[column]) else { return false };
        // The `#` that turns a header into a comment may or may not belong to its first name.
        let uncommented = heading.strip_prefix('#').filter(|_| column == 0);
        is_match(heading) || uncommented.is_some_and(|heading| is_match(heading.trim()))
    };
    let mut columns = (0..header.len()).filter(matches);
    match (columns.next(), columns.next()) {
        (Some(first), Some(second)) => Err(format!(
            "'{name}' heads both column {} and column {}; select one by position",
            first + 1,
            second + 1
        )),
        (column, _) => Ok(column),
    }
}

fn not_found(name: &str, header: &[Vec<u8>]) -> String {
    let mut names: Vec<_> =
        header.iter().take(MOST_NAMES_LISTED).map(|name| quoted(name)).collect();
    if header.len() > MOST_NAMES_LISTED {
        names.push(format!("and {} more", header.len() - MOST_NAMES_LISTED));
    }
    let advice = if header.iter().any(|heading| str::from_utf8(heading).is_err()) {
        "; the header is not UTF-8, so save the file as UTF-8 or select by position"
    } else {
        ""
    };
    format!("there is no column '{name}' among {}{advice}", names.join(", "))
}
