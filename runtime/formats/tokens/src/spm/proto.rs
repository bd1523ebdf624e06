//! The fields of SentencePiece's `ModelProto` that encoding depends on.

use prost::Message;

pub const UNIGRAM: i32 = 1;

pub const NORMAL: i32 = 1;
pub const UNKNOWN: i32 = 2;
pub const USER_DEFINED: i32 = 4;
pub const BYTE: i32 = 6;

#[derive(Message)]
pub struct Model {
    #[prost(message, repeated, tag = "1")]
    pub pieces: Vec<Piece>,
    #[prost(message, optional, tag = "2")]
    pub trainer: Option<Trainer>,
    #[prost(message, optional, tag = "3")]
    pub normalizer: Option<Normalizer>,
}

#[derive(Message)]
pub struct Piece {
    #[prost(bytes = "vec", tag = "1")]
    pub text: Vec<u8>,
    #[prost(float, tag = "2")]
    pub score: f32,
    #[prost(int32, optional, tag = "3", default = "1")]
    pub kind: Option<i32>,
}

#[derive(Message)]
pub struct Trainer {
    #[prost(int32, optional, tag = "3", default = "1")]
    pub model_type: Option<i32>,
    #[prost(bool, optional, tag = "24")]
    pub treat_whitespace_as_suffix: Option<bool>,
    #[prost(bool, optional, tag = "35")]
    pub byte_fallback: Option<bool>,
}

#[derive(Message)]
pub struct Normalizer {
    #[prost(bytes = "vec", tag = "2")]
    pub character_map: Vec<u8>,
    #[prost(bool, optional, tag = "3", default = "true")]
    pub add_dummy_prefix: Option<bool>,
    #[prost(bool, optional, tag = "4", default = "true")]
    pub remove_extra_whitespaces: Option<bool>,
    #[prost(bool, optional, tag = "5", default = "true")]
    pub escape_whitespaces: Option<bool>,
}
