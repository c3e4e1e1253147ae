//! Why a program's clock cannot jump.

/// What keeps a program on the real clock, for a while or for good.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Obstacle {
    /// The user has asked for the real clock, or has already been told why it is kept.
    #[error("the virtual clock is off")]
    Off,
    /// The system or the CPU is not supported.
    #[error("only Linux on x86-64 has the virtual clock")]
    Machine,
    /// None of its processes is written in Go.
    #[error("only a Go program can have the virtual clock")]
    NotGo,
    /// Its memory cannot be written.
    #[error(
        "the system refuses the write to the program's vDSO ({0}). It needs a kernel with \
         proc_mem.force_override=always, kernel.yama.ptrace_scope below 2, and a program that is \
         readable and has no setuid bit or file capability"
    )]
    Refused(String),
    /// The kernel does not list sockets.
    #[error("the kernel does not list the program's connections; it needs the module tcp_diag")]
    Blind,
    /// It has a connection to something that runs on the real clock.
    #[error("the program has a connection to {0}, which crashloop does not serve")]
    Connection(String),
    /// A process or thread waits for a time that Go's scheduler does not keep.
    #[error("{0} waits for a timer that is not Go's")]
    OwnTimer(String),
}
