//! The framing of the stream that viewers read.

use anyhow::Result;
use axum::body::Bytes;
use prost::encoding::{WireType, encode_key, encode_varint, encoded_len_varint};
use rerun::external::re_log_encoding::{Compression, ToTransport};
use rerun::log::LogMsg;

/// Messages as gRPC frames, each a `ReadMessagesResponse` whose first field is the message.
pub fn encode(messages: &[LogMsg]) -> Result<Bytes> {
    let mut bytes = Vec::new();
    for message in messages {
        let message = message.to_transport(Compression::Off)?;
        let length = message.encoded_len() as u64;
        bytes.push(0);
        bytes.extend(u32::try_from(1 + encoded_len_varint(length) as u64 + length)?.to_be_bytes());
        encode_key(1, WireType::LengthDelimited, &mut bytes);
        encode_varint(length, &mut bytes);
        message.encode(&mut bytes);
    }
    Ok(bytes.into())
}
