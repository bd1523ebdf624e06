//! A persistent pool of threads, which starts on the first job that is worth sharing.
//!
//! The caller works too and never waits for a worker to wake, so a job is at worst as slow as
//! on one thread. For the same reason a forked child, which has no workers, still finishes.

#![allow(unsafe_code)]

use core::cell::UnsafeCell;
use core::ffi::c_void;
use core::hint::spin_loop;
use core::ops::Deref;
use core::ptr;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicI32, AtomicPtr, AtomicU32, AtomicUsize};

use mnc_product::Workers;

use crate::buffer::{Buffer, OutOfMemory};
use crate::control_groups::{THIS_PROCESS, core_limit};

const MAX_THREADS: usize = 256;
/// About a tenth of a millisecond, which spans the gap between two ops of a flow.
const SPINS_BEFORE_SLEEP: u32 = 4096;

struct Job<'a> {
    tasks: usize,
    task: &'a (dyn Fn(usize, usize) + Sync),
}

/// Owns a pool in a block of its own, which the workers point to and nobody borrows mutably.
pub struct Threads {
    pool: *const Pool,
    _block: Buffer,
}

impl Threads {
    /// Zero threads means one for each core that the process may use, within its CPU quota.
    pub fn new(threads: usize) -> Result<Self, OutOfMemory> {
        let mut block = Buffer::EMPTY;
        let pool = block.fit(size_of::<Pool>())?.cast::<Pool>();
        // SAFETY: the block is large enough, and aligned to a cache line.
        unsafe { pool.write(Pool::new(threads)) };
        Ok(Threads { pool, _block: block })
    }
}

impl Deref for Threads {
    type Target = Pool;

    fn deref(&self) -> &Pool {
        // SAFETY: `new` wrote it, and the block lives as long as this.
        unsafe { &*self.pool }
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        self.stop();
    }
}

pub struct Pool {
    threads: usize,
    /// Valid for as long as any task is claimed and unfinished.
    job: AtomicPtr<Job<'static>>,
    unclaimed: AtomicUsize,
    unfinished: AtomicUsize,
    /// What sleeping workers wait on.
    signal: AtomicU32,
    sleepers: AtomicU32,
    is_stopping: AtomicBool,
    numbered: AtomicUsize,
    /// The process that started the workers, or 0 before that.
    owner: AtomicI32,
    workers: UnsafeCell<[Option<libc::pthread_t>; MAX_THREADS]>,
}

// SAFETY: `workers` is written once, by the caller that sets `owner`, and read only in `stop`.
unsafe impl Sync for Pool {}

impl Pool {
    fn new(threads: usize) -> Self {
        Pool {
            threads: if threads == 0 { usable_cores() } else { threads }.min(MAX_THREADS),
            job: AtomicPtr::default(),
            unclaimed: AtomicUsize::new(0),
            unfinished: AtomicUsize::new(0),
            signal: AtomicU32::new(0),
            sleepers: AtomicU32::new(0),
            is_stopping: AtomicBool::new(false),
            numbered: AtomicUsize::new(1),
            owner: AtomicI32::new(0),
            workers: UnsafeCell::new([None; MAX_THREADS]),
        }
    }

    fn start(&self) {
        extern "C" fn serve(pool: *mut c_void) -> *mut c_void {
            // SAFETY: the pool joins its workers before it goes away.
            unsafe { &*pool.cast::<Pool>() }.serve();
            ptr::null_mut()
        }
        // SAFETY: see `impl Sync`. A thread that fails to start only leaves more to the others.
        unsafe {
            self.owner.store(libc::getpid(), Relaxed);
            for worker in (*self.workers.get()).iter_mut().take(self.threads - 1) {
                let (mut thread, pool) = (0, ptr::from_ref(self).cast_mut().cast());
                let status = libc::pthread_create(&mut thread, ptr::null(), serve, pool);
                *worker = (status == 0).then_some(thread);
            }
        }
    }

    fn stop(&self) {
        // SAFETY: each worker is joined once, and only by the process that has it.
        unsafe {
            if self.owner.load(Relaxed) == libc::getpid() {
                self.is_stopping.store(true, SeqCst);
                self.wake();
                for &worker in (*self.workers.get()).iter().flatten() {
                    libc::pthread_join(worker, ptr::null_mut());
                }
            }
        }
    }

    fn serve(&self) {
        let thread = self.numbered.fetch_add(1, Relaxed);
        let has_news = || self.unclaimed.load(SeqCst) != 0 || self.is_stopping.load(SeqCst);
        while !self.is_stopping.load(SeqCst) {
            self.work(thread);
            if !spin_until(has_news) {
                let signal = self.signal.load(SeqCst);
                self.sleepers.fetch_add(1, SeqCst);
                if !has_news() {
                    self.futex(libc::FUTEX_WAIT, signal);
                }
                self.sleepers.fetch_sub(1, SeqCst);
            }
        }
    }

    fn work(&self, thread: usize) {
        while let Ok(left) = self.unclaimed.fetch_update(Acquire, Relaxed, |n| n.checked_sub(1)) {
            // SAFETY: `run` keeps the job alive until the task just claimed has finished.
            let job = unsafe { &*self.job.load(Relaxed) };
            (job.task)(job.tasks - left, thread);
            self.unfinished.fetch_sub(1, Release);
        }
    }

    fn wake(&self) {
        if self.sleepers.load(SeqCst) != 0 {
            self.signal.fetch_add(1, SeqCst);
            self.futex(libc::FUTEX_WAKE, i32::MAX as u32);
        }
    }

    fn futex(&self, operation: i32, value: u32) {
        let (operation, forever) = (operation | libc::FUTEX_PRIVATE_FLAG, ptr::null::<c_void>());
        // SAFETY: the address is that of a live 32-bit atomic.
        unsafe { libc::syscall(libc::SYS_futex, self.signal.as_ptr(), operation, value, forever) };
    }
}

impl Workers for Pool {
    fn threads(&self) -> usize {
        self.threads
    }

    fn run(&self, tasks: usize, task: &(dyn Fn(usize, usize) + Sync)) {
        if self.threads == 1 || tasks <= 1 {
            return (0..tasks).for_each(|index| task(index, 0));
        }
        let job = Job { tasks, task };
        self.job.store(ptr::from_ref(&job).cast_mut().cast(), Relaxed);
        self.unfinished.store(tasks, Relaxed);
        self.unclaimed.store(tasks, SeqCst);
        if self.owner.load(Relaxed) == 0 {
            self.start();
        }
        self.wake();
        self.work(0);
        while !spin_until(|| self.unfinished.load(Acquire) == 0) {
            // SAFETY: `sched_yield` has no precondition.
            unsafe { libc::sched_yield() };
        }
    }
}

fn spin_until(holds: impl Fn() -> bool) -> bool {
    (0..SPINS_BEFORE_SLEEP).any(|_| {
        spin_loop();
        holds()
    })
}

fn usable_cores() -> usize {
    // SAFETY: an all-zero set is valid, and its true size is passed.
    let allowed = unsafe {
        let mut cores = core::mem::zeroed();
        libc::sched_getaffinity(0, size_of::<libc::cpu_set_t>(), &mut cores);
        libc::CPU_COUNT(&cores).max(1) as u64
    };
    core_limit(THIS_PROCESS).map_or(allowed, |quota| quota.min(allowed)) as usize
}

#[cfg(test)]
mod tests {
    extern crate std;

    use std::vec::Vec;

    use super::*;

    #[test]
    fn every_task_runs_once_on_a_numbered_thread() {
        for threads in [1, 2, 5] {
            let pool = Threads::new(threads).unwrap();
            for tasks in (0..40).cycle().take(2000) {
                let runs: Vec<_> = (0..tasks).map(|_| AtomicUsize::new(0)).collect();
                pool.run(tasks, &|task, thread| {
                    runs[task].fetch_add(if thread < threads { 1 } else { 100 }, Relaxed);
                });
                assert!(runs.iter().all(|count| count.load(Relaxed) == 1));
            }
        }
    }

    #[test]
    fn a_sleeping_worker_is_woken() {
        let pool = Threads::new(2).unwrap();
        for _ in 0..2 {
            // Neither task ends before both have begun, so this needs the worker.
            let barrier = std::sync::Barrier::new(2);
            pool.run(2, &|_, _| _ = barrier.wait());
            while pool.sleepers.load(SeqCst) == 0 {
                std::thread::yield_now();
            }
        }
        assert_eq!(pool.numbered.load(Relaxed), 2);
    }
}
