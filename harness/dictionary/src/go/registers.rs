//! Follows constants through the registers of one function, in one pass from its start to its end.
//!
//! This is no emulator. Where two paths meet, it believes whichever knows a register's value.

use std::collections::BTreeMap;

use iced_x86::{FlowControl, Instruction, Mnemonic, OpKind, Register};

use crate::image::Image;

/// The registers in which Go passes arguments and results, in order.
pub(super) const ARGUMENTS: [Register; 9] = {
    use Register::{R8, R9, R10, R11, RAX, RBX, RCX, RDI, RSI};
    [RAX, RBX, RCX, RDI, RSI, R8, R9, R10, R11]
};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Value {
    #[default]
    Unknown,
    /// A number or an address.
    Constant(u64),
    /// For each of its bytes, from the lowest, how far from some pointer it was loaded.
    Loaded([Option<i8>; 8]),
}

impl Value {
    fn loaded(offset: i64, size: usize) -> Self {
        let byte = |number: usize| {
            i8::try_from(offset.wrapping_add(number as i64)).ok().filter(|_| number < size)
        };
        Self::Loaded(std::array::from_fn(byte))
    }

    /// What the instructions that put several loads into one register make of two values.
    fn combined(self, mnemonic: Mnemonic, other: Self) -> Self {
        match (self, mnemonic, other) {
            (Self::Loaded(bytes), Mnemonic::Shl, Self::Constant(bits)) if bits % 8 == 0 => {
                Self::Loaded(std::array::from_fn(|at| bytes[at.checked_sub(bits as usize / 8)?]))
            }
            (Self::Loaded(one), Mnemonic::Or, Self::Loaded(other)) => {
                Self::Loaded(std::array::from_fn(|at| one[at].or(other[at])))
            }
            _ => Self::Unknown,
        }
    }
}

#[derive(Default)]
pub(super) struct Registers {
    now: [Value; 16],
    /// The loaded values that were put aside on the stack, by their offset there.
    spilled: BTreeMap<u64, Value>,
    /// What the registers held at the first jump to each address ahead.
    ahead: BTreeMap<u64, [Value; 16]>,
}

impl Registers {
    fn get(&self, register: Register) -> Value {
        slot(register).map_or(Value::Unknown, |slot| self.now[slot])
    }

    pub(super) fn constant(&self, register: Register) -> Option<u64> {
        if let Value::Constant(constant) = self.get(register) { Some(constant) } else { None }
    }

    pub(super) fn constants(&self) -> impl Iterator<Item = u64> {
        self.now.iter().filter_map(|value| {
            if let Value::Constant(constant) = value { Some(*constant) } else { None }
        })
    }

    /// The address of the instruction's operand in memory, if it is the same in every run.
    pub(super) fn address(&self, instruction: &Instruction) -> Option<u64> {
        if instruction.is_ip_rel_memory_operand() {
            return Some(instruction.ip_rel_memory_address());
        }
        let base = self.constant(instruction.memory_base())?;
        (instruction.memory_index() == Register::None)
            .then(|| base.wrapping_add(instruction.memory_displacement64()))
    }

    pub(super) fn operand(&self, instruction: &Instruction, operand: u32, image: &Image) -> Value {
        match instruction.op_kind(operand) {
            OpKind::Register => self.get(instruction.op_register(operand)),
            OpKind::Memory if instruction.is_ip_rel_memory_operand() => {
                let number = image.number(instruction.ip_rel_memory_address(), 0);
                number.map_or(Value::Unknown, Value::Constant)
            }
            OpKind::Memory if instruction.memory_base() == Register::RSP => {
                self.spilled.get(&instruction.memory_displacement64()).copied().unwrap_or_default()
            }
            OpKind::Memory => Value::loaded(
                instruction.memory_displacement64() as i64,
                instruction.memory_size().size(),
            ),
            _ => instruction.try_immediate(operand).map_or(Value::Unknown, Value::Constant),
        }
    }

    /// Moves on to the next instruction. `keeps` says that a call leaves the registers as they are.
    pub(super) fn step(&mut self, instruction: &Instruction, keeps: bool, image: &Image) {
        let flow = instruction.flow_control();
        if matches!(flow, FlowControl::ConditionalBranch | FlowControl::UnconditionalBranch) {
            self.ahead.entry(instruction.near_branch_target()).or_insert(self.now);
        }
        if !matches!(flow, FlowControl::Next | FlowControl::ConditionalBranch) && !keeps {
            self.now = Default::default();
        } else if instruction.mnemonic() == Mnemonic::Mov
            && instruction.op0_kind() == OpKind::Memory
            && instruction.memory_base() == Register::RSP
        {
            let value = Some(self.operand(instruction, 1, image))
                .filter(|value| matches!(value, Value::Loaded(_)));
            self.spilled.insert(instruction.memory_displacement64(), value.unwrap_or_default());
        } else if instruction.op_count() > 0
            && instruction.op0_kind() == OpKind::Register
            && let Some(slot) = slot(instruction.op0_register())
        {
            self.now[slot] = match instruction.mnemonic() {
                Mnemonic::Cmp | Mnemonic::Test | Mnemonic::Nop => self.now[slot],
                Mnemonic::Lea => self.address(instruction).map_or(Value::Unknown, Value::Constant),
                Mnemonic::Mov | Mnemonic::Movzx => self.operand(instruction, 1, image),
                mnemonic @ (Mnemonic::Shl | Mnemonic::Or) => {
                    self.now[slot].combined(mnemonic, self.operand(instruction, 1, image))
                }
                _ => Value::Unknown,
            };
        }
        if let Some(other) = self.ahead.remove(&instruction.next_ip()) {
            for (now, other) in self.now.iter_mut().zip(other) {
                if *now == Value::Unknown {
                    *now = other;
                }
            }
        }
    }
}

fn slot(register: Register) -> Option<usize> {
    register.is_gpr().then(|| register.full_register().number())
}
