//! All the unsafe code: forking, mapping memory, and standing in for two functions of the C library.
//!
//! The executable defines `getrandom` and `clock_gettime`, so the linker prefers them to glibc's.
//! Outside a fork they call glibc's, which keeps its speed.

use std::cell::Cell;
use std::ffi::{CStr, c_int, c_uint, c_void};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64};
use std::time::{Duration, Instant};
use std::{fs, io};

use crate::clock;

/// A mutated count must not let a controller take all of the machine's memory.
const MEMORY_BYTES_MAX: u64 = 4 << 30;
/// A thread that has been joined may still be listed for a moment.
const THREAD_EXIT_WAIT_MAX: Duration = Duration::from_secs(1);

static IS_SEEDED: AtomicBool = AtomicBool::new(false);
static ENTROPY: AtomicU64 = AtomicU64::new(0);
static STALL_SECONDS_MAX: AtomicU32 = AtomicU32::new(0);

thread_local! {
    /// Other threads keep real time, since they really sleep.
    static IS_VIRTUAL: Cell<bool> = const { Cell::new(false) };
}

/// Shows that a fork is safe: the test has started no thread that might hold a lock at that moment.
/// Such a lock would stay held in the fork for ever, and the deadlock be blamed on the controller.
pub(super) struct Forker(());

impl Forker {
    /// To be called on the test's thread, which from then on may only wait for the thread that
    /// forks. The error says why forking is not safe.
    pub fn new() -> Result<Self, String> {
        let began = Instant::now();
        loop {
            let count = count_other_threads()
                .map_err(|cause| format!("the test's threads cannot be counted: {cause}"))?;
            if count == 0 {
                return Ok(Self(()));
            }
            if began.elapsed() > THREAD_EXIT_WAIT_MAX {
                let threads = crashloop_core::text::count(count, "other thread");
                return Err(format!(
                    "the test has {threads} running when it reaches the simulation, so it is not \
                     safe to fork"
                ));
            }
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    /// Runs `child` in a fork that has only this thread.
    pub fn fork(&self, child: impl FnOnce()) -> io::Result<Fork> {
        // SAFETY: `new` saw only the test's thread and the main one. Both wait, and hold no lock.
        match unsafe { libc::fork() } {
            -1 => Err(io::Error::last_os_error()),
            0 => {
                // Unwinding would go on into the worker's own code, in a second process.
                if panic::catch_unwind(AssertUnwindSafe(child)).is_err() {
                    std::process::abort();
                }
                // SAFETY: it takes no pointer. The worker's exit handlers are not the fork's to run.
                unsafe { libc::_exit(0) }
            }
            id => Ok(Fork(id)),
        }
    }
}

pub(super) struct Fork(libc::pid_t);

impl Fork {
    /// Returns its wait status.
    pub fn wait(self) -> io::Result<c_int> {
        loop {
            let mut status = 0;
            // SAFETY: `status` outlives the call.
            if unsafe { libc::waitpid(self.0, &raw mut status, 0) } == self.0 {
                return Ok(status);
            }
            let error = io::Error::last_os_error();
            if error.kind() != io::ErrorKind::Interrupted {
                return Err(error);
            }
        }
    }
}

/// Maps the memory that the next allocations will get, in one call and not by a fault for each page.
/// Before Linux 5.14, or with another allocator, it may do nothing.
pub(super) fn map_heap(bytes: usize) {
    const PAGE_BYTES: usize = 4096;
    let mut block = Vec::<u8>::with_capacity(bytes + PAGE_BYTES);
    let start = block.as_mut_ptr().map_addr(|address| address.next_multiple_of(PAGE_BYTES));
    // SAFETY: the range is within `block`, and this advice changes none of its bytes.
    unsafe { libc::madvise(start.cast(), bytes, libc::MADV_POPULATE_WRITE) };
}

/// Counts the threads other than this one and the main one, where the test harness waits.
fn count_other_threads() -> io::Result<u64> {
    let own = [fs::read_link("/proc/thread-self")?, fs::read_link("/proc/self")?];
    let mut count = 0;
    for thread in fs::read_dir("/proc/self/task")? {
        let id = thread?.file_name();
        if !own.iter().any(|link| link.ends_with(&id)) {
            count += 1;
        }
    }
    Ok(count)
}

/// A limit that is lower already stays as it is.
pub(super) fn limit_resources() {
    for (resource, max) in [(libc::RLIMIT_CORE, 0), (libc::RLIMIT_DATA, MEMORY_BYTES_MAX)] {
        let mut limit = libc::rlimit64 { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: `limit` outlives both calls.
        unsafe {
            if libc::getrlimit64(resource, &raw mut limit) == 0 && limit.rlim_cur > max {
                limit.rlim_cur = max;
                libc::setrlimit64(resource, &raw const limit);
            }
        }
    }
}

/// From now on entropy follows from `seed`, and this thread's time is virtual. The process ends by
/// `SIGALRM` if [`progress`] is not called for `stall_max`.
pub(super) fn take_over(seed: u64, stall_max: Duration) {
    ENTROPY.store(seed, Relaxed);
    IS_SEEDED.store(true, Relaxed);
    IS_VIRTUAL.set(true);
    STALL_SECONDS_MAX.store(stall_max.as_secs().clamp(1, 1 << 30) as u32, Relaxed);
    progress();
}

/// It is called at every instant of a run, so it sets the alarm only once in a tick of the real clock.
pub(super) fn progress() {
    static LAST_TICK: AtomicU64 = AtomicU64::new(u64::MAX);
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `now` outlives the call.
    unsafe { real_time(libc::CLOCK_MONOTONIC_COARSE, &raw mut now) };
    let tick = Duration::new(now.tv_sec as u64, now.tv_nsec as u32).as_millis() as u64;
    if LAST_TICK.swap(tick, Relaxed) != tick {
        // SAFETY: it takes no pointer.
        unsafe { libc::alarm(STALL_SECONDS_MAX.load(Relaxed)) };
    }
}

/// Makes ahash, which orders kube's store, independent of real entropy and of addresses.
pub(super) fn fix_ahash() {
    struct Source;
    impl ahash::random_state::RandomSource for Source {
        fn gen_hasher_seed(&self) -> usize {
            draw() as usize
        }
    }
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        // If ahash is in use already this fails, and two workers will be seen to differ.
        let _ = ahash::random_state::set_random_source(Source);
        IS_SEEDED.store(true, Relaxed);
        ahash::RandomState::new();
        IS_SEEDED.store(false, Relaxed);
    });
}

fn draw() -> u64 {
    fastrand::Rng::with_seed(ENTROPY.fetch_add(0x9e37_79b9_7f4a_7c15, Relaxed)).u64(..)
}

/// glibc's own function of this name.
fn next(name: &CStr, cache: &AtomicPtr<c_void>) -> *mut c_void {
    if cache.load(Relaxed).is_null() {
        // SAFETY: `name` ends in a zero byte.
        cache.store(unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr()) }, Relaxed);
    }
    cache.load(Relaxed)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn getrandom(buffer: *mut u8, length: usize, flags: c_uint) -> isize {
    if !IS_SEEDED.load(Relaxed) {
        static REAL: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
        type Real = Option<unsafe extern "C" fn(*mut u8, usize, c_uint) -> isize>;
        // SAFETY: that is the function's type, and the caller vouches for the arguments.
        return unsafe {
            match std::mem::transmute::<*mut c_void, Real>(next(c"getrandom", &REAL)) {
                Some(real) => real(buffer, length, flags),
                None => libc::syscall(libc::SYS_getrandom, buffer, length, flags) as isize,
            }
        };
    }
    for start in (0..length).step_by(8) {
        let bytes = draw().to_le_bytes();
        let count = (length - start).min(8);
        // SAFETY: the caller vouches for `length` bytes at `buffer`.
        unsafe { buffer.add(start).copy_from_nonoverlapping(bytes.as_ptr(), count) };
    }
    length as isize
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clock_gettime(id: libc::clockid_t, time: *mut libc::timespec) -> c_int {
    let now = match id {
        _ if !IS_VIRTUAL.get() => None,
        libc::CLOCK_REALTIME | libc::CLOCK_REALTIME_COARSE => Some(clock::unix_time()),
        libc::CLOCK_PROCESS_CPUTIME_ID | libc::CLOCK_THREAD_CPUTIME_ID => None,
        _ => Some(clock::elapsed()),
    };
    // SAFETY: the caller vouches for `time`.
    unsafe {
        let Some(now) = now else { return real_time(id, time) };
        (*time).tv_sec = now.as_secs() as _;
        (*time).tv_nsec = now.subsec_nanos() as _;
    }
    0
}

unsafe fn real_time(id: libc::clockid_t, time: *mut libc::timespec) -> c_int {
    static REAL: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
    type Real = Option<unsafe extern "C" fn(libc::clockid_t, *mut libc::timespec) -> c_int>;
    // SAFETY: that is the function's type, and the caller vouches for `time`.
    unsafe {
        match std::mem::transmute::<*mut c_void, Real>(next(c"clock_gettime", &REAL)) {
            Some(real) => real(id, time),
            None => libc::syscall(libc::SYS_clock_gettime, id, time) as c_int,
        }
    }
}
