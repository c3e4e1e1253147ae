//! All that the virtual clock knows of one kind of machine: its code and its system calls.

use std::time::Duration;

pub(super) const IS_THIS_MACHINE: bool = cfg!(all(target_os = "linux", target_arch = "x86_64"));

/// The function of the vDSO through which Go reads every clock.
pub(super) const FUNCTION: &str = "__vdso_clock_gettime";

/// Where [`STUB`] finds the offset of each of the clocks 0 to 7, counted from its own start.
pub(super) const OFFSETS_AT: u64 = 64;

/// Takes the place of [`FUNCTION`]. It asks the kernel, and adds that clock's offset in nanoseconds.
#[rustfmt::skip]
pub(super) const STUB: [u8; 53] = [
    0xb8, 0xe4, 0, 0, 0,              // mov  eax, 228 (clock_gettime)
    0x0f, 0x05,                       // syscall
    0x85, 0xc0,                       // test eax, eax
    0x75, 0x29,                       // jnz  done
    0x83, 0xff, 0x07,                 // cmp  edi, 7
    0x77, 0x24,                       // ja   done
    0x48, 0x8d, 0x15, 0x29, 0, 0, 0,  // lea  rdx, [offsets]
    0x89, 0xf9,                       // mov  ecx, edi
    0x48, 0x8b, 0x04, 0xca,           // mov  rax, [rdx + 8 * rcx]
    0x48, 0x03, 0x46, 0x08,           // add  rax, [rsi + 8] (nanoseconds)
    0x31, 0xd2,                       // xor  edx, edx
    0xb9, 0x00, 0xca, 0x9a, 0x3b,     // mov  ecx, 1000000000
    0x48, 0xf7, 0xf1,                 // div  rcx
    0x48, 0x01, 0x06,                 // add  [rsi], rax (seconds)
    0x48, 0x89, 0x56, 0x08,           // mov  [rsi + 8], rdx
    0x31, 0xc0,                       // xor  eax, eax
    0xc3,                             // done: ret
];

/// The instruction that jumps from the address `from` to `to`.
pub(super) fn jump(from: u64, to: u64) -> [u8; 5] {
    let [a, b, c, d] = (to.wrapping_sub(from + 5) as u32).to_le_bytes();
    [0xe9, a, b, c, d]
}

/// What a thread that is blocked in a system call waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Wait {
    /// A socket, or the end of this time. Go's scheduler waits so for its next timer.
    Poller(Option<Duration>),
    /// Data, another thread, a child or a signal, with no time limit.
    Endless,
    /// A time on the kernel's own clock, or something that we do not know.
    Other,
}

pub(super) fn wait(number: u64, arguments: &[u64; 6]) -> Wait {
    let milliseconds = |index: usize| u64::try_from(arguments[index] as i32).ok();
    let has_limit = match number {
        // epoll_pwait
        281 => return Wait::Poller(milliseconds(3).map(Duration::from_millis)),
        // read, pause, wait4, rt_sigsuspend, waitid, splice
        0 | 34 | 61 | 130 | 247 | 275 => false,
        // poll
        7 => milliseconds(2).is_some(),
        // epoll_wait
        232 => milliseconds(3).is_some(),
        // rt_sigtimedwait, ppoll
        128 | 271 => arguments[2] != 0,
        // futex
        202 => arguments[3] != 0,
        // select, pselect6
        23 | 270 => arguments[4] != 0,
        _ => true,
    };
    if has_limit { Wait::Other } else { Wait::Endless }
}

/// Whether this system call is one of those in which tokio waits: epoll_wait or epoll_pwait.
pub(super) fn is_epoll(number: u64) -> bool {
    matches!(number, 232 | 281)
}
