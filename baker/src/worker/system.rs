//! Starting and ending processes, where the systems differ.

use std::process::Command;

/// The compilers fill huge pages, and are faster on them. bake's own threads would leave theirs half
/// empty, after waiting for each to be cleared. A new process inherits the choice.
pub fn use_huge_pages(are_wanted: bool) {
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::disable_transparent_huge_pages(!are_wanted);
    let _ = are_wanted;
}

pub(super) use native::{end_now, forbid_dialogs, without_console};

#[cfg(not(windows))]
mod native {
    use super::Command;

    pub fn without_console(command: Command) -> Command {
        command
    }

    pub fn forbid_dialogs() {}

    pub fn end_now(status: u8) -> ! {
        std::process::exit(status.into())
    }
}

#[cfg(windows)]
#[allow(unsafe_code)]
mod native {
    use std::os::windows::process::CommandExt;

    use windows_sys::Win32::System::Diagnostics::Debug::{
        SEM_FAILCRITICALERRORS, SEM_NOGPFAULTERRORBOX, SetErrorMode,
    };
    use windows_sys::Win32::System::Threading::{
        DETACHED_PROCESS, GetCurrentProcess, TerminateProcess,
    };

    use super::Command;

    /// Otherwise each worker opens a window when bake has no console, as under some editors.
    pub fn without_console(mut command: Command) -> Command {
        command.creation_flags(DETACHED_PROCESS);
        command
    }

    /// A crashed worker would wait behind its dialog until the time limit.
    pub fn forbid_dialogs() {
        // SAFETY: it takes only flags.
        unsafe { SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX) };
    }

    /// An ordinary exit kills the compiler's thread and then runs DXC's clean-up, which may wait
    /// for a lock that the thread held.
    pub fn end_now(status: u8) -> ! {
        // SAFETY: a process's handle to itself is always valid.
        unsafe { TerminateProcess(GetCurrentProcess(), status.into()) };
        std::process::exit(status.into())
    }
}
