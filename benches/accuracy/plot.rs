//! Each measurement's error against its size, as an SVG.

use crate::measured::ACCELERATORS;

const COLOURS: [&str; 6] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#555555"];
/// Powers of two.
const SIZES: (f64, f64) = (1.0, 36.0);
const LARGEST_RATIO: f64 = 8.0;

/// Each point is an accelerator's place in `ACCELERATORS`, bytes, and estimated over measured time.
pub fn svg(points: impl Iterator<Item = (usize, u64, f64)>) -> String {
    let x = |bytes: u64| 70.0 + 710.0 * ((bytes as f64).log2() - SIZES.0) / (SIZES.1 - SIZES.0);
    let y = |ratio: f64| 190.0 - 150.0 * (ratio.ln() / LARGEST_RATIO.ln()).clamp(-1.0, 1.0);
    let text = |x: f64, y: f64, anchor: &str, fill: &str, text: &str| {
        format!(
            "<text x='{x:.0}' y='{y:.0}' dy='.35em' text-anchor='{anchor}' fill='{fill}'>{text}</text>\n"
        )
    };
    let mut svg = "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 800 380' font-family='system-ui, sans-serif' \
                   font-size='12'>\n<rect width='100%' height='100%' fill='white'/>\n".to_owned();
    svg += &text(
        70.0,
        16.0,
        "start",
        "black",
        "Estimated over measured time, each source left out of its fit",
    );
    for (ratio, name) in [
        (0.125, "≤ 1/8"),
        (0.25, "1/4"),
        (0.5, "1/2"),
        (1.0, "1"),
        (2.0, "2"),
        (4.0, "4"),
        (8.0, "≥ 8"),
    ] {
        svg += &format!(
            "<path d='M70 {:.0}H780' stroke='{}'/>\n",
            y(ratio),
            if ratio == 1.0 { "black" } else { "#ddd" }
        );
        svg += &text(62.0, y(ratio), "end", "black", name);
    }
    for (power, name) in [
        (5, "32 B"),
        (10, "1 KiB"),
        (15, "32 KiB"),
        (20, "1 MiB"),
        (25, "32 MiB"),
        (30, "1 GiB"),
        (35, "32 GiB"),
    ] {
        svg += &text(x(1 << power), 360.0, "middle", "black", name);
    }
    let mut dots = COLOURS.map(|_| String::new());
    for (accelerator, bytes, ratio) in points {
        let aside = 2.6 * (accelerator as f64 - 2.5);
        dots[accelerator] += &format!("M{:.0} {:.0}h0", x(bytes) + aside, y(ratio));
    }
    for (nth, (colour, dots)) in COLOURS.iter().zip(dots).enumerate() {
        svg += &format!(
            "<path d='{dots}' stroke='{colour}' stroke-width='3.5' stroke-linecap='round' opacity='.7'/>\n"
        );
        svg += &text(480.0 + 52.0 * nth as f64, 16.0, "start", colour, ACCELERATORS[nth]);
    }
    svg + "</svg>\n"
}
