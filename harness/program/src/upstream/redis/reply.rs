//! A reply of Redis, in either version of its protocol.

use redis_protocol::resp2::encode::encode;
use redis_protocol::resp2::types::{OwnedFrame, Resp2Frame};

/// Of the replies that we send, only a map is written differently in RESP3.
pub(super) enum Reply {
    Frame(OwnedFrame),
    Map(Vec<(String, OwnedFrame)>),
}

pub(super) fn text(words: impl ToString) -> OwnedFrame {
    OwnedFrame::BulkString(words.to_string().into())
}

impl Reply {
    pub fn status(words: &str) -> Self {
        Self::Frame(OwnedFrame::SimpleString(words.into()))
    }

    pub fn error(words: &str) -> Self {
        Self::Frame(OwnedFrame::Error(words.into()))
    }

    pub fn encode(self, is_resp3: bool) -> Vec<u8> {
        match self {
            Self::Frame(frame) => bytes_of(&frame),
            Self::Map(entries) => {
                let head = if is_resp3 {
                    format!("%{}\r\n", entries.len())
                } else {
                    format!("*{}\r\n", 2 * entries.len())
                };
                let frames = entries.into_iter().flat_map(|(key, value)| [text(key), value]);
                head.bytes().chain(frames.flat_map(|frame| bytes_of(&frame))).collect()
            }
        }
    }
}

fn bytes_of(frame: &OwnedFrame) -> Vec<u8> {
    let mut bytes = vec![0; frame.encode_len(false)];
    let length = encode(&mut bytes, frame, false).expect("the buffer has the frame's length");
    bytes.truncate(length);
    bytes
}
