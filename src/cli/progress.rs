//! A line on the terminal that says what a slow command is doing. A quick one never shows it.

use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::input::lock;

const DELAY: Duration = Duration::from_millis(500);
const TICK: Duration = Duration::from_millis(100);

struct Activity {
    bar: ProgressBar,
    since: Instant,
}

#[derive(Default)]
pub struct Progress {
    /// Empty between activities, and always where stderr is no terminal.
    current: Arc<Mutex<Option<Activity>>>,
    ticker: OnceLock<()>,
}

impl Progress {
    /// Names what happens from now on. The first call on a terminal starts a thread.
    pub fn begin(&self, what: impl Into<String>) {
        self.show("{spinner} {msg} ({elapsed})", what.into());
    }

    /// Begins an activity that counts what is written to `out`.
    pub fn writing<W: Write>(&self, name: &str, out: W) -> impl Write + use<W> {
        self.show("{spinner} {msg}: {bytes} ({elapsed})", format!("writing {name}")).wrap_write(out)
    }

    /// Clears the line, so that something else can be printed.
    pub fn end(&self) {
        if let Some(activity) = lock(&self.current).take() {
            activity.bar.finish_and_clear();
        }
    }

    fn show(&self, template: &str, message: String) -> ProgressBar {
        let bar = ProgressBar::hidden();
        if !io::stderr().is_terminal() {
            return bar;
        }
        bar.set_style(ProgressStyle::with_template(template).expect("the templates are valid"));
        bar.set_message(topoc_core::api::words::clip(&message, 60));
        // Many short activities in a row are a slow command too.
        let since = lock(&self.current).as_ref().map_or_else(Instant::now, |earlier| earlier.since);
        self.end();
        *lock(&self.current) = Some(Activity { bar: bar.clone(), since });
        let current = Arc::downgrade(&self.current);
        self.ticker.get_or_init(|| drop(std::thread::Builder::new().spawn(move || tick(&current))));
        bar
    }
}

fn tick(current: &Weak<Mutex<Option<Activity>>>) {
    while let Some(current) = current.upgrade() {
        if let Some(Activity { bar, .. }) =
            lock(&current).as_ref().filter(|a| a.since.elapsed() > DELAY)
        {
            if bar.is_hidden() {
                bar.set_draw_target(ProgressDrawTarget::stderr());
            }
            bar.tick();
        }
        std::thread::sleep(TICK);
    }
}
