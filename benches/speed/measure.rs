//! Runs commands in turn, and reports their median time and peak memory.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

pub const TOPOC: &str = env!("CARGO_BIN_EXE_topoc");
const ROUNDS: usize = 21;

pub fn median(times: impl Iterator<Item = f64>) -> f64 {
    let mut times = Vec::from_iter(times);
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

/// A scratch directory. Its folder `out` is emptied before each timed command.
pub struct Bench(tempfile::TempDir);

impl Bench {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn megabytes(&self, name: &str) -> f64 {
        self.path(name).metadata().unwrap().len() as f64 / 1e6
    }

    /// A command from words, the first of which may be `topoc`.
    pub fn command(&self, words: &str) -> Command {
        let mut words =
            words.split_whitespace().map(|word| if word == "topoc" { TOPOC } else { word });
        let mut command = Command::new(words.next().unwrap());
        command.args(words).current_dir(self.0.path());
        command
    }

    /// Runs a command once, and keeps its standard output as a file.
    pub fn save(&self, name: &str, words: &str) {
        let file = fs::File::create(self.path(name)).unwrap();
        let status = self.command(words).stdout(file).stderr(Stdio::null()).status().unwrap();
        assert!(status.success(), "{words}");
    }

    /// The median milliseconds of commands that must succeed.
    pub fn compare<const N: usize>(&self, commands: [&str; N]) -> [f64; N] {
        self.compare_exiting(commands.map(|words| (words, 0)))
    }

    /// Prints the time of each command, and its ratio to the first.
    pub fn print_against_first<const N: usize>(&self, commands: [&str; N]) {
        let times = self.compare(commands);
        for (command, ms) in commands.iter().zip(times) {
            println!("{command:<66} {ms:>7.1} ms {:>5.2} x", ms / times[0]);
        }
    }

    /// Times commands, each with the exit status to expect. They alternate, so that a busy
    /// moment hits them alike.
    pub fn compare_exiting<const N: usize>(&self, commands: [(&str, i32); N]) -> [f64; N] {
        let rounds: Vec<_> =
            (0..ROUNDS).map(|_| commands.map(|(words, status)| self.once(words, status))).collect();
        std::array::from_fn(|index| median(rounds.iter().map(|round| round[index])))
    }

    /// GNU time measures it, since the peak of our own child would start from our peak.
    pub fn peak_mib(&self, words: &str, status: i32) -> f64 {
        self.once(&format!("time --quiet --format %M --output peak {words}"), status);
        self.read("peak").trim().parse::<f64>().unwrap() / 1024.0
    }

    /// User and system time. Linux counts it in ticks of 10 ms, so this is the mean of many runs.
    pub fn cpu_ms(&self, words: &str) -> f64 {
        const ENOUGH_MS: f64 = 3000.0;
        let before = cpu_ms_of_children();
        let mut runs = 0;
        while cpu_ms_of_children() - before < ENOUGH_MS {
            self.once(words, 0);
            runs += 1;
        }
        (cpu_ms_of_children() - before) / f64::from(runs)
    }

    /// `words` may end with `> FILE`.
    fn once(&self, words: &str, status: i32) -> f64 {
        _ = fs::remove_dir_all(self.path("out"));
        fs::create_dir(self.path("out")).unwrap();
        let (words, file) = words.split_once(" > ").unwrap_or((words, "/dev/null"));
        let start = Instant::now();
        let stdout = fs::File::create(self.path(file)).unwrap();
        let exit = self.command(words).stdout(stdout).stderr(Stdio::null()).status();
        let ms = start.elapsed().as_secs_f64() * 1000.0;
        assert_eq!(exit.expect(words).code(), Some(status), "{words}");
        ms
    }
}

/// `cutime` and `cstime`, which proc(5) numbers 16 and 17.
fn cpu_ms_of_children() -> f64 {
    let stat = fs::read_to_string("/proc/self/stat").unwrap();
    stat.split(' ').skip(15).take(2).map(|ticks| ticks.parse::<f64>().unwrap() * 10.0).sum()
}
