//! Vocabulary files.

use mnc_tokens::{Document, VOCABULARY_TAG, Vocabulary};

use crate::{fnv1a, repository};

const BODY_START: usize = 16;

pub fn seeds() -> Vec<Vec<u8>> {
    let text = "one two two größe three three three";
    let built = Document::read(&mut text.as_bytes(), None).unwrap().vocabulary();
    [repository::files("runtime/formats/tokens/golden/*.mnv"), vec![built.to_bytes().unwrap()]]
        .concat()
}

pub fn run(bytes: &[u8]) -> bool {
    let body = bytes.get(BODY_START..).unwrap_or_default();
    read(bytes) || read(&[VOCABULARY_TAG, &fnv1a(body), body].concat())
}

fn read(bytes: &[u8]) -> bool {
    let Ok(vocabulary) = Vocabulary::read(&mut &*bytes) else { return false };
    assert_eq!(vocabulary.to_bytes().unwrap(), bytes);
    // The ids of words start at 2. The space keeps the first word from being a byte order mark.
    let (ids, mut text) = (Vec::from_iter((2..).take(vocabulary.words().len())), vec![b' ']);
    vocabulary.decode(&ids, &mut text).unwrap();
    let encoded = Document::read(&mut &*text, None).unwrap().encode(&vocabulary).unwrap();
    assert_eq!(encoded.tensor.data(), ids);
    true
}
