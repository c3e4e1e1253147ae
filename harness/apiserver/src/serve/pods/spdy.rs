//! As much of SPDY/3.1 as an exec needs. No maintained crate speaks it.
//!
//! Only client-go uses it, and opens its streams in one order: error, input, output, error output,
//! terminal size. So the compressed headers that name them are not read. Like client-go, this has
//! no flow control.

use std::collections::VecDeque;
use std::io;

use bytes::{BufMut, Bytes};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

/// The first word of a control frame has a set bit, the version and the type.
const SYN_STREAM: u32 = 0x8003_0001;
const SYN_REPLY: u32 = 0x8003_0002;
const PING: u32 = 0x8003_0006;
const FIN: u8 = 1;
const FRAME_BYTES_MAX: usize = (1 << 24) - 1;

/// All the header blocks of a connection are one zlib stream, which begins with this.
const ZLIB_HEADER: [u8; 2] = [0x78, 0x01];
/// A count of zero headers in a stored block, and then the empty block that flushes it.
const NO_HEADERS: [u8; 14] = [0, 4, 0, 0xfb, 0xff, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff];

/// An output is `None` if the client opens no stream for it.
pub(super) struct Script {
    pub has_input: bool,
    /// Whether the command ends only after its input has.
    pub reads_input: bool,
    pub stdout: Option<Bytes>,
    pub stderr: Option<Bytes>,
    pub status: Bytes,
}

enum Stream {
    Status,
    Input,
    Output(Bytes),
}

/// Answers each stream as it is opened, and then reads until the client hangs up.
pub(super) async fn play(
    mut connection: impl AsyncRead + AsyncWrite + Unpin,
    script: Script,
) -> io::Result<()> {
    let mut expected = VecDeque::from([Stream::Status]);
    expected.extend(script.has_input.then_some(Stream::Input));
    expected.extend([script.stdout, script.stderr].into_iter().flatten().map(Stream::Output));
    let (mut status_id, mut input_id) = (None, None);
    loop {
        let (head, flags, payload) = read_frame(&mut connection).await?;
        let mut reply = Vec::new();
        match (head, payload.first_chunk().map(|id| u32::from_be_bytes(*id))) {
            (SYN_STREAM, Some(id)) => {
                let start: &[u8] = if status_id.is_none() { &ZLIB_HEADER } else { &[] };
                frame(&mut reply, SYN_REPLY, 0, &[&id.to_be_bytes(), start, &NO_HEADERS].concat());
                match expected.pop_front() {
                    Some(Stream::Status) if script.reads_input => status_id = Some(id),
                    Some(Stream::Status) => {
                        finish(&mut reply, *status_id.insert(id), &script.status)
                    }
                    Some(Stream::Input) if script.reads_input => input_id = Some(id),
                    Some(Stream::Output(bytes)) => finish(&mut reply, id, &bytes),
                    Some(Stream::Input) | None => finish(&mut reply, id, &[]),
                }
            }
            (PING, _) => frame(&mut reply, PING, 0, &payload),
            (id, _) if input_id == Some(id) && flags & FIN != 0 => {
                finish(&mut reply, id, &[]);
                finish(&mut reply, status_id.unwrap_or_default(), &script.status);
                input_id = None;
            }
            _ => continue,
        }
        connection.write_all(&reply).await?;
        connection.flush().await?;
    }
}

/// The first word, which for data is the stream's id; the flags; and the payload.
async fn read_frame(connection: &mut (impl AsyncRead + Unpin)) -> io::Result<(u32, u8, Vec<u8>)> {
    let (head, second) = (connection.read_u32().await?, connection.read_u32().await?);
    let mut payload = vec![0; second as usize & FRAME_BYTES_MAX];
    connection.read_exact(&mut payload).await?;
    Ok((head, second.to_be_bytes()[0], payload))
}

/// Sends all of a stream. client-go queues only 50 frames before it reads, so they are large.
fn finish(reply: &mut Vec<u8>, id: u32, bytes: &[u8]) {
    bytes.chunks(FRAME_BYTES_MAX).for_each(|chunk| frame(reply, id, 0, chunk));
    frame(reply, id, FIN, &[]);
}

fn frame(reply: &mut Vec<u8>, head: u32, flags: u8, payload: &[u8]) {
    reply.put_u32(head);
    reply.put_u8(flags);
    reply.put_uint(payload.len() as u64, 3);
    reply.put_slice(payload);
}
