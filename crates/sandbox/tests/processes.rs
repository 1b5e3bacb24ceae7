//! Commands reach one another's sockets and processes, and none of the machine's, on new kernels
//! and on those whose Landlock cannot tell the two apart.
#![cfg(target_os = "linux")]

use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};
use std::time::Duration;
use yoke_sandbox::{Access, Boundary, Launch, Sandbox, SandboxSettings, Trace};
use yoke_sys::process::Group;

/// The newest version, and that of Ubuntu 24.04.
const LANDLOCK_VERSIONS: [i64; 2] = [i64::MAX, 4];

fn sandbox(landlock: i64) -> (Sandbox, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("work")).unwrap();
    let boundary = Boundary::new(&folder.path().join("work"), SandboxSettings::default()).unwrap();
    let mut sandbox = Sandbox::new(boundary.with_own_files_in(folder.path()));
    sandbox.limit_landlock(landlock);
    (sandbox, folder)
}

fn start(sandbox: &Sandbox, access: Access, code: &str) -> (Group, Trace) {
    let launch = Launch::new("python3".as_ref(), sandbox.boundary().root(), access);
    let code = format!(
        "import os, socket, time\nunix = lambda *kind: socket.socket(socket.AF_UNIX, *kind)\n{code}"
    );
    sandbox.start(&launch, &["-c".as_ref(), code.as_ref()], &[]).unwrap()
}

/// The output of Python code, which must end well.
#[track_caller]
fn python(sandbox: &Sandbox, access: Access, code: &str) -> String {
    let (mut group, _trace) = start(sandbox, access, code);
    output_of(&mut group)
}

#[track_caller]
fn output_of(group: &mut Group) -> String {
    let mut output = Vec::new();
    let mut keep = |_, bytes: &[u8]| output.extend(bytes);
    while group.status().unwrap().is_none() {
        group.pump(Duration::from_secs(1), &mut keep).unwrap();
    }
    group.kill(&mut keep).unwrap();
    let output = String::from_utf8(output).unwrap();
    assert_eq!(group.status().unwrap(), Some(0), "{output}");
    output
}

#[test]
fn a_command_reaches_its_own_sockets_and_those_of_an_earlier_one() {
    for landlock in LANDLOCK_VERSIONS {
        let (sandbox, _folder) = sandbox(landlock);
        let serve = "servers = [unix(), unix(), unix()]\nfor s, name in zip(servers, ['here', '/tmp/s', '\\0abstract']): s.bind(name); s.listen()\n\
            tcp = socket.create_server(('127.0.0.1', 8000))\nopen('pid.new', 'w').write(str(os.getpid())); os.rename('pid.new', 'pid'); time.sleep(60)";
        let (mut server, _trace) = start(&sandbox, Access::Workspace, serve);
        let connect = "import multiprocessing\nprint(multiprocessing.Manager().list([1]))\nwhile not os.path.exists('pid'): time.sleep(0.02)\n\
            for name in ['here', '/tmp/s', '\\0abstract']: unix().connect(name)\nsocket.create_connection(('127.0.0.1', 8000), timeout=30)\n\
            os.kill(int(open('pid').read()), 15)";
        assert_eq!(python(&sandbox, Access::Workspace, connect), "[1]\n");
        while server.status().unwrap().is_none() {
            server.pump(Duration::from_secs(1), &mut |_, _| {}).unwrap();
        }
        assert_eq!(server.status().unwrap(), Some(128 + 15));
    }
}

#[test]
fn no_command_reaches_the_machines_sockets_or_processes() {
    for landlock in LANDLOCK_VERSIONS {
        let (sandbox, folder) = sandbox(landlock);
        let name = format!("yoke-test-{}-{landlock}", std::process::id());
        let streams = [
            UnixListener::bind(folder.path().join("outside")).unwrap(),
            UnixListener::bind(folder.path().join("work/inside")).unwrap(),
            UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap(),
        ];
        let datagrams = UnixDatagram::bind(folder.path().join("datagrams")).unwrap();
        std::os::unix::fs::symlink("../outside", folder.path().join("work/link")).unwrap();
        let attempts = format!(
            "attempts = [lambda name=name: unix().connect(name) for name in ['../outside', 'inside', 'link', '\\0{name}']]\n\
             attempts.append(lambda: unix(socket.SOCK_DGRAM).sendto(b'x', '../datagrams'))\n\
             attempts.append(lambda: socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)[0].sendto(b'x', '../datagrams'))\n\
             attempts.append(lambda: os.kill({}, 0) if SIGNALS else os.stat('missing'))\n\
             for attempt in attempts:\n try: attempt(); print('reached')\n except OSError: pass",
            std::process::id()
        );
        for access in [Access::ReadOnly, Access::Workspace, Access::Network] {
            // Before version 6, only the process namespace stops a signal, and looking goes without one.
            let signals = if landlock < 6 && access == Access::ReadOnly { "False" } else { "True" };
            assert_eq!(
                python(&sandbox, access, &attempts.replace("SIGNALS", signals)),
                "",
                "{landlock} {access:?}"
            );
        }
        datagrams.set_nonblocking(true).unwrap();
        assert!(datagrams.recv(&mut [0]).is_err());
        assert!(
            streams
                .iter()
                .all(|stream| stream.set_nonblocking(true).is_ok() && stream.accept().is_err())
        );
    }
}

#[test]
fn a_command_starts_with_no_input_and_with_signals_as_a_shell_leaves_them() {
    for landlock in [i64::MAX, 0] {
        let (sandbox, _folder) = sandbox(landlock);
        for access in [Access::ReadOnly, Access::Workspace] {
            let launch = Launch::new("sh".as_ref(), sandbox.boundary().root(), access);
            let script = "cat; echo $WORD >&2; grep SigBlk /proc/self/status; sh -c 'kill -s PIPE $$'; echo $?";
            let arguments = ["-c".as_ref(), script.as_ref()];
            let (mut group, _trace) =
                sandbox.start(&launch, &arguments, &[("WORD", "first".as_ref())]).unwrap();
            assert_eq!(output_of(&mut group), "first\nSigBlk:\t0000000000000000\n141\n");
        }
    }
}

#[test]
fn a_program_that_is_missing_is_an_error() {
    for landlock in [i64::MAX, 0] {
        let (sandbox, _folder) = sandbox(landlock);
        for access in [Access::ReadOnly, Access::Workspace] {
            let launch = Launch::new("no-such-program".as_ref(), sandbox.boundary().root(), access);
            let error = sandbox.start(&launch, &[], &[]).err().unwrap();
            assert!(error.message().contains("No such file"), "{error}");
        }
    }
}
