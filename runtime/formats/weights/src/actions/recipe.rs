//! The JSON recipe of `tensor::quantize`.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::path::{Path, PathBuf};

use ::safetensors::Dtype;
use mnc_descriptors::packed::Width;
use mnc_formats::json::read_text;
use serde::de::value::StrDeserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::element::Element;
use crate::{about_tensor, dqt};

/// The last power of ten that an `f64` holds exactly.
const MAX_SCALE: u16 = 22;
const MAX_RECIPE_BYTES: u64 = 16 << 20;

/// Unknown keys are refused, since a misspelt `sha256` would otherwise pin nothing.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    recipe: u64,
    pub creator: Option<String>,
    #[serde(default, deserialize_with = "without_repeats")]
    pub user: BTreeMap<String, String>,
    pub source: Source,
    #[serde(rename = "logical_width", deserialize_with = "width")]
    pub width: Width,
    pub bound: u64,
    #[serde(deserialize_with = "without_repeats")]
    pub tensors: BTreeMap<String, Wanted>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Source {
    pub safetensors: PathBuf,
    #[serde(deserialize_with = "float_type")]
    pub dtype: Dtype,
    pub sha256: Option<String>,
    #[serde(default)]
    pub strip_prefix: String,
}

impl Source {
    /// A narrow float is the F32 that it equals.
    pub fn admits(&self, element: Element) -> bool {
        element.is(self.dtype) || (self.dtype == Dtype::F32 && element.widening().is_some())
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Wanted {
    pub scale: u16,
    pub shape: Vec<u64>,
    /// A file of int32 values that are already scaled.
    #[serde(default, deserialize_with = "table_path")]
    pub from: Option<PathBuf>,
    pub sha256: Option<String>,
}

impl Recipe {
    /// The paths in the result are resolved against the recipe's folder.
    pub fn read(path: &Path) -> Result<Recipe, String> {
        let cannot_read = |error| format!("cannot read: {error}");
        let mut file =
            std::io::Read::take(File::open(path).map_err(cannot_read)?, MAX_RECIPE_BYTES);
        let text = read_text(&mut file).map_err(cannot_read)?;
        if file.limit() == 0 {
            return Err(format!("a recipe must be smaller than {MAX_RECIPE_BYTES} bytes"));
        }
        let mut recipe: Recipe = serde_json::from_str(&text).map_err(|error| error.to_string())?;
        recipe.check()?;
        let tables = recipe.tensors.values_mut().filter_map(|wanted| wanted.from.as_mut());
        for named in tables.chain([&mut recipe.source.safetensors]) {
            *named = path.parent().unwrap_or(path).join(&named);
        }
        Ok(recipe)
    }

    fn check(&self) -> Result<(), String> {
        if self.recipe != 1 {
            return Err(format!("\"recipe\" must be 1, not {}", self.recipe));
        }
        let is_plain = |byte: u8| (0x20..=0x7E).contains(&byte) && !b"\"\\".contains(&byte);
        let mut strings = self.user.iter().flat_map(|(key, value)| [key, value]);
        if let Some(text) = strings.find(|text| !text.bytes().all(is_plain)) {
            return Err(format!("{text:?} in \"user\" must be printable ASCII with no \" or \\"));
        }
        if self.tensors.is_empty() {
            return Err("\"tensors\" names no tensor".to_owned());
        }
        for (name, Wanted { scale, .. }) in &self.tensors {
            if !dqt::is_name(name) {
                return Err(about_tensor(name, dqt::NAME_RULE));
            }
            if *scale > MAX_SCALE {
                let reason = format!("\"scale\" must be in 0..{MAX_SCALE}, not {scale}");
                return Err(about_tensor(name, &reason));
            }
        }
        Ok(())
    }
}

fn width<'de, D: Deserializer<'de>>(from: D) -> Result<Width, D::Error> {
    Width::from_bits(i64::deserialize(from)?)
        .ok_or_else(|| D::Error::custom("\"logical_width\" must be 8, 16, 32 or 64"))
}

fn float_type<'de, D: Deserializer<'de>>(from: D) -> Result<Dtype, D::Error> {
    let name = String::deserialize(from)?;
    let dtype = Dtype::deserialize(StrDeserializer::<D::Error>::new(&name)).ok();
    dtype.filter(|&dtype| Element::Plain(dtype).widening().is_some()).ok_or_else(|| {
        D::Error::custom(format!("\"dtype\" must be \"F32\" or a narrower float, not {name:?}"))
    })
}

fn table_path<'de, D: Deserializer<'de>>(from: D) -> Result<Option<PathBuf>, D::Error> {
    let path = String::deserialize(from)?.strip_prefix("i32:").map(PathBuf::from);
    path.map(Some).ok_or_else(|| D::Error::custom("\"from\" must have the form \"i32:PATH\""))
}

fn without_repeats<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    from: D,
) -> Result<BTreeMap<String, T>, D::Error> {
    struct Members<T>(BTreeMap<String, T>);

    impl<'de, T: Deserialize<'de>> Visitor<'de> for Members<T> {
        type Value = BTreeMap<String, T>;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("an object keyed by name")
        }

        fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self::Value, A::Error> {
            while let Some((key, value)) = map.next_entry::<String, T>()? {
                if self.0.insert(key.clone(), value).is_some() {
                    return Err(A::Error::custom(format!("{key:?} is given twice")));
                }
            }
            Ok(self.0)
        }
    }

    from.deserialize_map(Members(BTreeMap::new()))
}
