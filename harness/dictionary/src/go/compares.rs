//! Recovers the short strings that are only in the code.
//!
//! Go compiles `s == "mirror"` to a test of the length, then a comparison of four bytes with the
//! number that spells `mirr`, then one of two bytes with `or`. The pieces may overlap.

use std::collections::{BTreeMap, BTreeSet};

use iced_x86::{FlowControl, Instruction, Mnemonic, OpKind};

use super::registers::{Registers, Value};
use crate::image::Image;

/// How many instructions may lie between two pieces. For `labels[key] == "mirror"`, the key may be
/// looked up again for each byte.
const GAP_MAX: usize = 256;

/// Bytes that memory is compared with.
pub(super) struct Piece {
    /// That of a suffix is negative, since it counts from the end.
    offset: i8,
    text: String,
}

/// The piece that `instruction` compares with, if it is a comparison with text.
pub(super) fn piece(
    instruction: &Instruction,
    registers: &Registers,
    image: &Image,
) -> Option<Piece> {
    if instruction.mnemonic() != Mnemonic::Cmp || instruction.is_ip_rel_memory_operand() {
        return None;
    }
    let ([Value::Loaded(offsets), Value::Constant(number)]
    | [Value::Constant(number), Value::Loaded(offsets)]) =
        [0, 1].map(|operand| registers.operand(instruction, operand, image))
    else {
        return None;
    };
    let size = match instruction.op0_kind() {
        OpKind::Register => instruction.op0_register().size(),
        _ => instruction.memory_size().size(),
    };
    let bytes = offsets.into_iter().zip(number.to_le_bytes()).take(size);
    let bytes: BTreeMap<i8, u8> =
        bytes.filter_map(|(offset, byte)| Some((offset?, byte))).collect();
    let offset = *bytes.keys().next()?;
    let is_text = bytes.values().all(|byte| matches!(byte, b' '..=b'~'));
    is_text.then(|| Piece { offset, text: bytes.into_values().map(char::from).collect() })
}

/// Joins the pieces, which are listed by their place in `code`, and gives each string's place.
pub(super) fn strings(
    code: &[Instruction],
    pieces: &BTreeMap<usize, Piece>,
) -> Vec<(usize, String)> {
    let (mut strings, mut joined) = (Vec::new(), BTreeSet::new());
    for (&start, first) in pieces {
        if first.offset > 0 || joined.contains(&start) || !tests_equality(code, start) {
            continue;
        }
        let (mut text, mut at) = (first.text.clone(), start);
        while let Some((next, piece)) = following(code, pieces, at)
            && piece.offset > first.offset
            && let Some(overlap) = text.get(piece.offset.abs_diff(first.offset).into()..)
            && let Some(rest) = piece.text.strip_prefix(overlap).filter(|rest| !rest.is_empty())
        {
            text += rest;
            joined.insert(next);
            at = next;
        }
        strings.push((start, text));
    }
    strings
}

/// Where the outcome of the comparison at `at` is used.
fn outcome(code: &[Instruction], at: usize) -> Option<usize> {
    (at + 1..code.len()).take(GAP_MAX).find(|&next| code[next].rflags_read() != 0)
}

/// A large `switch` also compares by order, to halve its cases.
fn tests_equality(code: &[Instruction], at: usize) -> bool {
    use Mnemonic::{Cmove, Cmovne, Je, Jne, Sete, Setne};
    outcome(code, at)
        .is_some_and(|at| matches!(code[at].mnemonic(), Je | Jne | Sete | Setne | Cmove | Cmovne))
}

/// The piece that is compared next if the one at `at` was equal.
fn following<'a>(
    code: &[Instruction],
    pieces: &'a BTreeMap<usize, Piece>,
    at: usize,
) -> Option<(usize, &'a Piece)> {
    let target =
        |at: usize| code.binary_search_by_key(&code[at].near_branch_target(), Instruction::ip).ok();
    let first = outcome(code, at)?;
    let is_kept = matches!(code[first].mnemonic(), Mnemonic::Sete | Mnemonic::Setne);
    let jump = if is_kept { outcome(code, first)? } else { first };
    // An outcome that `sete` kept is tested later, and is then zero if the bytes differed.
    let mut at = match (code[jump].mnemonic(), code[first].mnemonic() == Mnemonic::Sete) {
        (Mnemonic::Jne, false) | (Mnemonic::Je, true) => jump + 1,
        (Mnemonic::Je, false) | (Mnemonic::Jne, true) => target(jump)?,
        _ => return None,
    };
    for _ in 0..GAP_MAX {
        if let Some(piece) = pieces.get(&at) {
            return tests_equality(code, at).then_some((at, piece));
        }
        at = match code.get(at)?.flow_control() {
            FlowControl::Next | FlowControl::Call => at + 1,
            FlowControl::UnconditionalBranch => target(at)?,
            // A check of bounds goes straight on unless it fails, but jumps in a build for debugging.
            FlowControl::ConditionalBranch if code[at].mnemonic() == Mnemonic::Ja => target(at)?,
            FlowControl::ConditionalBranch
                if matches!(code[at].mnemonic(), Mnemonic::Jbe | Mnemonic::Jae | Mnemonic::Jb) =>
            {
                at + 1
            }
            _ => return None,
        };
    }
    None
}
