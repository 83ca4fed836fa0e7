//! A small SVG canvas. Lines lie under shapes, and all text is escaped.

use html_escape::{encode_quoted_attribute, encode_text};

pub const WIDTH: f64 = 1040.0;
pub const INK: &str = "#1f2933";
pub const MUTED: &str = "#7b8794";
pub const PAPER: &str = "#f3f5f7";

/// Okabe and Ito's colours, which stay apart for the colour-blind, with grey for their black.
const COLOURS: [&str; 8] =
    ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#b8a800", "#555555"];

pub type Point = (f64, f64);
/// A fill and an outline.
pub type Paint<'a> = (&'a str, &'a str);

pub fn colour(index: u32) -> &'static str {
    COLOURS[index as usize % COLOURS.len()]
}

/// The least of 1, 2 or 5 times a power of ten that is at least `rough`.
pub fn round_step(rough: f64) -> f64 {
    let power = 10f64.powf(rough.log10().floor());
    let mut steps = [1.0, 2.0, 5.0].into_iter().map(|n| n * power);
    steps.find(|&step| step >= rough).unwrap_or(10.0 * power)
}

/// Which of `count` equal things to draw: all, or the first few and the last.
pub fn shown(count: u32, most: u32) -> Vec<u32> {
    if count <= most { (0..count).collect() } else { (0..most - 1).chain([count - 1]).collect() }
}

#[derive(Default)]
pub struct Svg {
    back: String,
    lines: String,
    front: String,
}

impl Svg {
    pub fn panel(&mut self, (x, y): Point, (width, height): Point) {
        self.back += &format!(
            "<rect x='{x:.1}' y='{y:.1}' width='{width:.1}' height='{height:.1}' rx='6' fill='{PAPER}'/>\n"
        );
    }

    /// A curve that leaves the straight line by `bend`, to the left of its direction.
    pub fn line(&mut self, a: Point, b: Point, bend: f64, colour: &str, opacity: f64) {
        let (dx, dy) = (b.0 - a.0, b.1 - a.1);
        let scale = 2.0 * bend / dx.hypot(dy).max(1.0);
        let (x, y) = (a.0 + dx / 2.0 + dy * scale, a.1 + dy / 2.0 - dx * scale);
        self.lines += &format!(
            "<path d='M{:.1} {:.1}Q{x:.1} {y:.1} {:.1} {:.1}' stroke='{colour}' opacity='{opacity:.2}'/>\n",
            a.0, a.1, b.0, b.1
        );
    }

    /// A box around `centre`, with a tooltip.
    pub fn node(&mut self, centre: Point, size: Point, (fill, stroke): Paint, title: &str) {
        let (width, height) = size;
        let (x, y, title) = (centre.0 - width / 2.0, centre.1 - height / 2.0, encode_text(title));
        self.front += &format!(
            "<rect x='{x:.1}' y='{y:.1}' width='{width:.1}' height='{height:.1}' rx='3' fill='{fill}' stroke='{stroke}' stroke-width='2'><title>{title}</title></rect>\n"
        );
    }

    /// `anchor` is `start`, `middle` or `end`.
    pub fn text(&mut self, (x, y): Point, anchor: &str, colour: &str, text: &str) {
        let text = crate::diagnostic::words::clip(text, 150);
        self.front += &format!(
            "<text x='{x:.1}' y='{y:.1}' dy='.35em' text-anchor='{anchor}' fill='{colour}'>{}</text>\n",
            encode_text(&text)
        );
    }

    /// Two lines in the left margin.
    pub fn row_title(&mut self, y: f64, name: &str, detail: &str) {
        self.text((12.0, y - 8.0), "start", INK, name);
        self.text((12.0, y + 8.0), "start", MUTED, detail);
    }

    /// Around `centre`, to fit one unit of a rack.
    pub fn small_text(&mut self, centre: Point, text: &str) {
        self.front += "<g font-size='8' pointer-events='none'>";
        self.text(centre, "middle", INK, text);
        self.front += "</g>";
    }

    /// Text with a white edge, to stand over lines.
    pub fn label(&mut self, at: Point, text: &str) {
        self.front += "<g stroke='white' stroke-width='4' paint-order='stroke'>";
        self.text(at, "start", INK, text);
        self.front += "</g>";
    }

    /// A row of swatches, each with its fill, outline and name.
    pub fn legend<'a>(&mut self, at: Point, keys: impl IntoIterator<Item = (Paint<'a>, String)>) {
        let (mut x, y) = at;
        for (paint, name) in keys {
            self.node((x + 6.0, y), (11.0, 11.0), paint, &name);
            self.text((x + 17.0, y), "start", INK, &name);
            x += 32.0 + 6.5 * name.len() as f64;
        }
    }

    /// A line as thick as `width`, for many cables.
    pub fn band(&mut self, a: Point, b: Point, width: f64, colour: &str) {
        self.lines += &format!(
            "<path d='M{:.1} {:.1}L{:.1} {:.1}' stroke='{colour}' stroke-width='{width:.1}' opacity='0.55'/>\n",
            a.0, a.1, b.0, b.1
        );
    }

    pub fn finish(self, height: f64, label: &str) -> Drawing {
        let Self { back, lines, front } = self;
        let body = format!("{back}<g fill='none'>\n{lines}</g>\n{front}");
        Drawing { body, height, label: label.to_owned() }
    }
}

pub struct Drawing {
    body: String,
    height: f64,
    label: String,
}

impl Drawing {
    pub fn add_below(&mut self, other: Self) {
        self.body +=
            &format!("<g transform='translate(0 {:.0})'>\n{}</g>\n", self.height, other.body);
        self.height += other.height;
    }

    pub fn to_svg(&self) -> String {
        let Self { body, height, label } = self;
        format!(
            "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {WIDTH} {height:.0}' role='img' aria-label='{}' \
             font-family='system-ui, sans-serif' font-size='12'>\n<rect width='100%' height='100%' fill='white'/>\n\
             {body}</svg>\n",
            encode_quoted_attribute(label)
        )
    }
}
