//! Recovers the short strings that are only in the code.
//!
//! Go compiles `s == "mirror"` to a test of the length, then a comparison of four bytes with the
//! number that spells `mirr`, then one of two bytes with `or`. The pieces may overlap.

use std::collections::BTreeMap;

use iced_x86::{FlowControl, Instruction, Mnemonic, OpKind};

use super::registers::{Registers, Value};
use crate::image::Image;

/// How many instructions may lie between two pieces. Most are there only under `-race`.
const GAP_MAX: usize = 16;
const OFFSET_MAX: u64 = 64;

/// Bytes that memory is compared with.
pub(super) struct Piece {
    offset: usize,
    text: String,
}

/// The piece that `instruction` compares with, if it is a comparison with text.
pub(super) fn piece(instruction: &Instruction, registers: &Registers, image: &Image) -> Option<Piece> {
    if instruction.mnemonic() != Mnemonic::Cmp || instruction.is_ip_rel_memory_operand() {
        return None;
    }
    let (offset, number) = match [0, 1].map(|operand| registers.operand(instruction, operand, image)) {
        [Value::Loaded { offset }, Value::Constant(number)]
        | [Value::Constant(number), Value::Loaded { offset }] => (offset, number),
        _ => return None,
    };
    let size = match instruction.op0_kind() {
        OpKind::Register => instruction.op0_register().size(),
        _ => instruction.memory_size().size(),
    };
    let bytes = number.to_le_bytes();
    let text = str::from_utf8(bytes.get(..size)?).ok()?;
    (offset < OFFSET_MAX && text.bytes().all(|byte| matches!(byte, b' '..=b'~')))
        .then(|| Piece { offset: offset as usize, text: text.into() })
}

/// Joins the pieces, which are listed by their place in `code`, and gives each string's place.
pub(super) fn strings(code: &[Instruction], pieces: &BTreeMap<usize, Piece>) -> Vec<(usize, String)> {
    let mut strings = Vec::new();
    for (&start, first) in pieces.iter().filter(|(_, piece)| piece.offset == 0) {
        let (mut text, mut at) = (first.text.clone(), start);
        if !tests_equality(code, start) {
            continue;
        }
        while let Some((next, piece)) = following(code, pieces, at) {
            let overlap = text.get(piece.offset..).filter(|_| piece.offset > 0);
            let Some(rest) = overlap.and_then(|overlap| piece.text.strip_prefix(overlap)) else { break };
            if rest.is_empty() {
                break;
            }
            text += rest;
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
    outcome(code, at).is_some_and(|at| matches!(code[at].mnemonic(), Je | Jne | Sete | Setne | Cmove | Cmovne))
}

/// The piece that is compared next if the one at `at` was equal.
fn following<'a>(
    code: &[Instruction],
    pieces: &'a BTreeMap<usize, Piece>,
    at: usize,
) -> Option<(usize, &'a Piece)> {
    let target = |at: usize| code.binary_search_by_key(&code[at].near_branch_target(), Instruction::ip).ok();
    let jump = outcome(code, at)?;
    let mut at = match code[jump].mnemonic() {
        Mnemonic::Jne => jump + 1,
        Mnemonic::Je => target(jump)?,
        _ => return None,
    };
    for _ in 0..GAP_MAX {
        if let Some(piece) = pieces.get(&at) {
            return tests_equality(code, at).then_some((at, piece));
        }
        at = match code.get(at)?.flow_control() {
            FlowControl::Next | FlowControl::Call => at + 1,
            FlowControl::UnconditionalBranch => target(at)?,
            _ => return None,
        };
    }
    None
}
