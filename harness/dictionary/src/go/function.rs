//! Finds the constant strings that one function's code refers to, and what it does with each.

use std::collections::BTreeMap;

use iced_x86::{Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic, OpKind, Register};

use super::callee::{Callee, callee};
use super::found::{Found, Variables};
use super::registers::{ARGUMENTS, Registers, Value};
use super::table::{Function, Table};
use super::{compares, data};
use crate::image::Image;
use crate::rank::Role;

/// An array's length is not at hand, and another array may follow it.
const ARRAY_STRINGS_MAX: u64 = 16;

struct Reader<'a> {
    image: &'a Image,
    variables: &'a Variables,
    code: &'a [Instruction],
    registers: Registers,
    /// The constants last stored, by their base register and offset.
    stored: BTreeMap<(Register, u64), u64>,
    found: Found,
}

pub(super) fn read(
    function: &Function,
    table: &Table,
    image: &Image,
    variables: &Variables,
) -> Found {
    let bytes = image.bytes(function.start, function.end.saturating_sub(function.start));
    let decoder =
        Decoder::with_ip(64, bytes.unwrap_or_default(), function.start, DecoderOptions::NONE);
    let code: Vec<Instruction> = decoder.into_iter().collect();
    let mut reader = Reader {
        image,
        variables,
        code: &code,
        registers: Registers::default(),
        stored: BTreeMap::new(),
        found: Found::default(),
    };
    let mut pieces = BTreeMap::new();
    for (at, instruction) in code.iter().enumerate() {
        let mut keeps = false;
        match instruction.flow_control() {
            FlowControl::Call => {
                let target = table.function_at(instruction.near_branch_target());
                let name = target.as_ref().map_or("", |target| target.name);
                keeps = name.contains("gcWriteBarrier") || name.starts_with("runtime.duff");
                if !keeps {
                    reader.call(at, callee(name), instruction.near_branch_target());
                }
            }
            FlowControl::IndirectCall => reader.call(at, Callee::Other, 0),
            _ => match compares::piece(instruction, &reader.registers, image) {
                Some(piece) => drop(pieces.insert(at, piece)),
                None => reader.reference(at, instruction),
            },
        }
        reader.registers.step(instruction, keeps, image);
    }
    for (at, text) in compares::strings(&code, &pieces) {
        reader.found.add(at, &text, Role::Compared);
    }
    reader.found
}

impl Reader<'_> {
    /// Takes the strings that are passed in registers.
    fn call(&mut self, at: usize, callee: Callee, target: u64) {
        let values = ARGUMENTS.map(|register| self.registers.constant(register));
        let string = |pointer: usize, length: usize| {
            data::string(self.image, values[pointer]?, values[length]?)
        };
        let arguments: Vec<&str> = match callee {
            Callee::Equal => string(0, 2).or(string(1, 2)).into_iter().collect(),
            Callee::MapRead | Callee::MapWrite => string(2, 3).into_iter().collect(),
            _ => (1..values.len()).filter_map(|length| string(length - 1, length)).collect(),
        };
        let is_labels = callee == Callee::MapRead
            && values[0]
                .is_some_and(|map| data::may_be_labels(self.image, map, &arguments.concat()));
        self.found.call(at, callee, target, &arguments, is_labels);
        if callee != Callee::Helper {
            self.stored.clear();
        }
    }

    /// Takes the strings that an instruction loads or stores.
    fn reference(&mut self, at: usize, instruction: &Instruction) {
        let is_memory =
            |operand| instruction.op_count() == 2 && instruction.op_kind(operand) == OpKind::Memory;
        let address = self.registers.address(instruction);
        if is_memory(0) && instruction.mnemonic() == Mnemonic::Mov {
            self.store(at, instruction);
            if instruction.is_ip_rel_memory_operand() && instruction.op1_register().is_gpr64() {
                self.found.assign(instruction.ip_rel_memory_address());
            }
        } else if let Some(address) = address.filter(|_| is_memory(1)) {
            if let Some(texts) = self.variables.get(&address) {
                self.found.add_list(at, texts.iter().map(String::as_str));
            } else if instruction.mnemonic() == Mnemonic::Lea {
                self.pointer(at, address);
            } else {
                self.found.add_list(at, data::variable(self.image, address));
            }
        }
    }

    /// Takes what `address` points to, which was just put in a register.
    fn pointer(&mut self, at: usize, address: u64) {
        let image = self.image;
        let next = self.code[at + 1..].iter().take(2).find(|next| next.mnemonic() != Mnemonic::Nop);
        let next = next.filter(|next| next.mnemonic() == Mnemonic::Mov);
        let is_stored = next.is_some_and(|next| next.op0_kind() == OpKind::Memory);
        let length = next.filter(|_| !is_stored).and_then(|next| next.try_immediate(1).ok());
        if let Some(text) = length.and_then(|size| data::string(image, address, size)) {
            self.found.add(at, text, Role::Plain);
        } else if is_stored
            || self.registers.constants().any(|other| data::is_string_type(image, other))
        {
            // A constant that becomes an `any`, as a logger's arguments do.
            for text in data::array(image, address, 1) {
                self.found.add(at, text, Role::Plain);
            }
        } else {
            self.found
                .add_list(at, data::array(image, address, length.unwrap_or(ARRAY_STRINGS_MAX)));
        }
    }

    /// A string in a struct or a slice is written as two numbers, in either order.
    fn store(&mut self, at: usize, instruction: &Instruction) {
        let Value::Constant(value) = self.registers.operand(instruction, 1, self.image) else {
            return;
        };
        let (base, offset) = (instruction.memory_base(), instruction.memory_displacement64());
        self.stored.insert((base, offset), value);
        for start in [offset, offset.wrapping_sub(8)] {
            let keys = [(base, start), (base, start.wrapping_add(8))];
            if let [Some(&pointer), Some(&size)] = keys.map(|key| self.stored.get(&key))
                && let Some(text) = data::string(self.image, pointer, size)
            {
                self.stored.remove(&keys[0]);
                self.stored.remove(&keys[1]);
                return self.found.add_stored(at, text, start);
            }
        }
    }
}
