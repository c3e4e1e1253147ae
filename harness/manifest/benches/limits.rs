//! How soon input past each limit is refused, by a process that may take 1 GiB of address space.

use std::io::Write;
use std::process::Command;
use std::time::Instant;

use crashloop_manifest::read_path;

const MIB: usize = 1 << 20;

fn inputs() -> [(&'static str, String); 9] {
    let level = |n: usize| format!("k{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
    let large_alias = format!("a: &a {}\nb: [{}]\n", "x".repeat(MIB), "*a,".repeat(100));
    let many_bombs =
        format!("---\na: &a [{}]\nb: [{}]\n", "{a: 1},".repeat(100), "*a,".repeat(100));
    [
        ("a file of 65 MiB", "#".repeat(65 * MIB)),
        ("60 MiB of nested JSON", "[".repeat(60 * MIB)),
        ("60 MiB of nested flow YAML", "a: ".to_owned() + &"[".repeat(60 * MIB)),
        ("60 MiB of nested block YAML", "- ".repeat(30 * MIB)),
        (
            "60 MiB of JSON, then nesting",
            "[".to_owned() + &"1,".repeat(30 * MIB) + &"[".repeat(300),
        ),
        (
            "60 MiB of YAML, then nesting",
            "- name: web-1\n".repeat(30 * MIB / 7) + &"- ".repeat(300),
        ),
        (
            "aliases that multiply",
            "k0: &a0 x\n".to_owned() + &(1..30).map(level).collect::<String>(),
        ),
        ("aliases of a large string", large_alias),
        ("aliases over many documents", many_bombs.repeat(100)),
    ]
}

fn main() {
    if let Some(path) = std::env::var_os("CRASHLOOP_BENCH_FILE") {
        let start = Instant::now();
        let problem = read_path(path).expect_err("the input is past a limit").problem;
        return println!("{:.3} s  {problem}", start.elapsed().as_secs_f64());
    }
    for (name, text) in inputs() {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(text.as_bytes()).unwrap();
        let mut child = Command::new("sh");
        child
            .args(["-c", "ulimit -v 1048576 && exec \"$0\""])
            .arg(std::env::current_exe().unwrap());
        let output = child.env("CRASHLOOP_BENCH_FILE", file.path()).output().unwrap();
        assert!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stderr));
        print!("{name:<30} {}", String::from_utf8_lossy(&output.stdout));
    }
}
