//! Starting a command without copying yoke's memory.
//!
//! `std::process::Command` forks when the child has work to do before it runs the program. That costs
//! more the more memory yoke has, and afterwards each page that yoke writes faults once. Here, as in
//! `posix_spawn`, the child borrows yoke's memory while the calling thread waits. So it may make only
//! system calls, on data that was prepared before.

use crate::launch::Variables;
use rustix::process::{Pid, WaitOptions};
use std::ffi::{CString, OsStr, OsString, c_char, c_int, c_void};
use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::ptr;

/// Where `execvp` looks if there is no `PATH`.
const DEFAULT_PATH: &str = "/bin:/usr/bin";
const HIGHEST_SIGNAL: c_int = 64;

#[repr(align(16))]
struct Stack(#[expect(dead_code, reason = "only the child uses it")] [u8; 64 << 10]);

/// A program with its arguments and variables, in the form that `execve` takes.
pub struct Executable {
    /// Each place where it may be. Only the child sees the files that the command will see.
    places: Vec<CString>,
    arguments: Vec<CString>,
    variables: Vec<CString>,
}

impl Executable {
    pub fn new(program: &OsStr, arguments: &[&OsStr], variables: &Variables) -> io::Result<Self> {
        let search_path =
            variables.get(OsStr::new("PATH")).map_or(DEFAULT_PATH.as_ref(), OsString::as_os_str);
        let places: Vec<PathBuf> = if program.as_bytes().contains(&b'/') {
            vec![program.into()]
        } else {
            std::env::split_paths(search_path).map(|folder| folder.join(program)).collect()
        };
        let text = |text: &OsStr| CString::new(text.as_bytes());
        let assignment = |(name, value): (&OsString, &OsString)| {
            CString::new([name.as_bytes(), b"=", value.as_bytes()].concat())
        };
        Ok(Self {
            places: places.iter().map(|place| text(place.as_os_str())).collect::<Result<_, _>>()?,
            arguments: [program]
                .iter()
                .chain(arguments)
                .map(|argument| text(argument))
                .collect::<Result<_, _>>()?,
            variables: variables.iter().map(assignment).collect::<Result<_, _>>()?,
        })
    }
}

/// What a child does before it runs the program.
pub trait Preparation {
    /// Enters the namespaces. Says whether one is a process namespace, which only takes in the
    /// caller's children, so that another child of yoke's has to go on in its place.
    fn enter(&self) -> io::Result<bool>;

    /// Gives up all that the program may not do.
    fn confine(&self) -> io::Result<()>;

    /// Whether no other command can trace the child. Only then may it borrow yoke's memory.
    fn is_out_of_reach(&self) -> bool;
}

/// Starts a program that has no input. Both of its streams come on the pipe, so they stay in order.
pub fn spawn(
    executable: &Executable,
    preparation: &impl Preparation,
) -> io::Result<(Pid, PipeReader)> {
    let (output, child_output) = io::pipe()?;
    let (mut reports, reporter) = io::pipe()?;
    let child = Child {
        places: &executable.places,
        arguments: pointers(&executable.arguments),
        variables: pointers(&executable.variables),
        input: File::open("/dev/null")?,
        output: child_output,
        reporter,
        preparation,
        flags: if preparation.is_out_of_reach() { libc::CLONE_VM } else { 0 },
    };
    let mut first_stack = MaybeUninit::uninit();
    let mut second_stack = MaybeUninit::uninit();
    // A handler of yoke's must not run in the child.
    let mask = set_signal_mask(signal_set(libc::sigfillset));
    let started = clone(child.flags, &mut first_stack, &mut || child.start(&mut second_stack));
    set_signal_mask(mask);
    drop(child);

    let mut leader = started?;
    let mut failure = None;
    let mut bytes = Vec::new();
    reports.read_to_end(&mut bytes)?;
    for report in bytes.as_chunks().0.iter().copied().map(i32::from_ne_bytes) {
        match Pid::from_raw(report.max(0)) {
            Some(sibling) => reap(std::mem::replace(&mut leader, sibling)),
            None => failure = Some(io::Error::from_raw_os_error(-report)),
        }
    }
    if let Some(failure) = failure {
        reap(leader);
        return Err(failure);
    }
    Ok((leader, output))
}

struct Child<'a, P> {
    places: &'a [CString],
    arguments: Vec<*const c_char>,
    variables: Vec<*const c_char>,
    input: File,
    output: PipeWriter,
    /// Takes the id of the process that goes on in the child's place, or an error number, negated.
    reporter: PipeWriter,
    preparation: &'a P,
    flags: c_int,
}

impl<P: Preparation> Child<'_, P> {
    fn start(&self, stack: &mut MaybeUninit<Stack>) {
        reset_signal_handlers();
        match self.preparation.enter() {
            Ok(true) => match clone(self.flags | libc::CLONE_PARENT, stack, &mut || self.run()) {
                Ok(sibling) => self.report(sibling.as_raw_nonzero().get()),
                Err(error) => self.fail(&error),
            },
            Ok(false) => self.run(),
            Err(error) => self.fail(&error),
        }
    }

    fn run(&self) {
        let Err(error) = self.execute();
        self.fail(&error);
    }

    fn execute(&self) -> io::Result<std::convert::Infallible> {
        rustix::stdio::dup2_stdin(&self.input)?;
        rustix::stdio::dup2_stdout(&self.output)?;
        rustix::stdio::dup2_stderr(&self.output)?;
        self.preparation.confine()?;
        set_signal_mask(signal_set(libc::sigemptyset));
        let mut failure = io::Error::from_raw_os_error(libc::ENOENT);
        for place in self.places {
            // SAFETY: both lists end in a null pointer, and their strings outlive the call.
            unsafe {
                libc::execve(place.as_ptr(), self.arguments.as_ptr(), self.variables.as_ptr())
            };
            let error = io::Error::last_os_error();
            match error.raw_os_error() {
                Some(libc::ENOENT | libc::ENOTDIR) => {}
                Some(libc::EACCES) => failure = error,
                _ => return Err(error),
            }
        }
        Err(failure)
    }

    fn fail(&self, error: &io::Error) {
        self.report(-error.raw_os_error().unwrap_or(libc::EIO));
    }

    fn report(&self, number: i32) {
        let _ = (&self.reporter).write(&number.to_ne_bytes());
    }
}

/// Runs `work` in a new process, and waits until that has run a program or ended.
fn clone(
    flags: c_int,
    stack: &mut MaybeUninit<Stack>,
    mut work: &mut dyn FnMut(),
) -> io::Result<Pid> {
    extern "C" fn entry(work: *mut c_void) -> c_int {
        // SAFETY: this is the pointer from below, whose owner waits.
        unsafe { (*work.cast::<&mut dyn FnMut()>())() };
        0
    }
    let flags = flags | libc::CLONE_VFORK | libc::SIGCHLD;
    // SAFETY: the child has a stack of its own, which grows down from its end. This thread is
    // suspended for as long as the child can use that stack and `work`.
    let child = unsafe {
        libc::clone(entry, stack.as_mut_ptr().add(1).cast(), flags, ptr::from_mut(&mut work).cast())
    };
    Pid::from_raw(child.max(0)).ok_or_else(io::Error::last_os_error)
}

fn pointers(strings: &[CString]) -> Vec<*const c_char> {
    strings.iter().map(|string| string.as_ptr()).chain([ptr::null()]).collect()
}

fn reap(child: Pid) {
    let _ =
        rustix::io::retry_on_intr(|| rustix::process::waitpid(Some(child), WaitOptions::empty()));
}

fn signal_set(fill: unsafe extern "C" fn(*mut libc::sigset_t) -> c_int) -> libc::sigset_t {
    // SAFETY: a set is plain numbers, and `fill` writes only to it.
    unsafe {
        let mut set = std::mem::zeroed();
        fill(&raw mut set);
        set
    }
}

/// Returns the mask that this thread had.
fn set_signal_mask(mask: libc::sigset_t) -> libc::sigset_t {
    let mut before = mask;
    // SAFETY: both pointers are to valid sets.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &raw const mask, &raw mut before) };
    before
}

/// A signal that the user's shell ignores stays ignored. Rust itself ignores `SIGPIPE`, which a
/// pipeline needs.
fn reset_signal_handlers() {
    for signal in 1..=HIGHEST_SIGNAL {
        // SAFETY: the child has its own table of handlers, and the calls change only that.
        unsafe {
            if libc::signal(signal, libc::SIG_DFL) == libc::SIG_IGN && signal != libc::SIGPIPE {
                libc::signal(signal, libc::SIG_IGN);
            }
        }
    }
}
