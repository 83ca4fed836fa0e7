//! Draws a torus or mesh: two axes as a grid, and a third as layers side by side.

use crate::emit::svg::{Drawing, INK, MUTED, Point, Svg, WIDTH, colour, shown};
use crate::topology::{Axis, Topology};

const MOST_PLACES: u32 = 6;
const MOST_LAYERS: u32 = 3;
const STEP: f64 = 42.0;
const MARGIN: f64 = 30.0;
const TOP: f64 = 90.0;

const X: usize = 0;
const Y: usize = 1;
const Z: usize = 2;

/// A drawn chip: its index among the drawn places of each axis.
type Cell = [usize; 3];

/// The part of a grid that is drawn.
struct Grid {
    axes: [Axis; 3],
    /// By axis, the coordinates that are drawn: all, or the first few and the last.
    places: [Vec<u32>; 3],
}

pub fn draw(topology: &Topology, axes: &[Axis]) -> Drawing {
    let grid = Grid::new(axes);
    let mut svg = Svg::default();
    for cell in grid.cells() {
        grid.draw_chip(&mut svg, cell);
        grid.draw_link(&mut svg, cell, X);
        grid.draw_link(&mut svg, cell, Y);
        // Of the links between layers, only those of one corner are drawn.
        if cell[X] == 0 && cell[Y] == 0 {
            grid.draw_link(&mut svg, cell, Z);
        }
    }

    let bottom = TOP + grid.extent(Y);
    let has_layers = grid.places[Z].len() > 1;
    if has_layers {
        grid.label_layers(&mut svg, bottom + 28.0);
    }
    draw_legend(&mut svg, topology, axes, bottom + 58.0);
    if has_layers {
        let text = "Every chip has links along z and any further axis; one corner's are drawn.";
        svg.text((MARGIN, bottom + 80.0), "start", MUTED, text);
    }
    if let Some(short) = axes.iter().find(|axis| axis.twisted) {
        let text = format!(
            "A link that leaves at a thick stub comes back at the other end, {} further along each long axis.",
            short.length
        );
        svg.text((MARGIN, bottom + 98.0), "start", MUTED, &text);
    }
    svg.finish(bottom + 112.0, &format!("The grid of fabric {}", topology.name))
}

fn draw_legend(svg: &mut Svg, topology: &Topology, axes: &[Axis], y: f64) {
    let tiers = topology.tiers();
    let key = |(index, axis): (usize, &Axis)| {
        let paint = if index <= Z { colour(index as u32) } else { "white" };
        ((paint, MUTED), format!("{}: {} {}", tiers[index].name, axis.length, axis.ends_in_words()))
    };
    svg.legend((MARGIN, y), axes.iter().enumerate().map(key).take(7));
}

impl Grid {
    fn new(axes: &[Axis]) -> Self {
        let absent = Axis { length: 1, wraps: false, twisted: false };
        let axes = [X, Y, Z].map(|axis| axes.get(axis).copied().unwrap_or(absent));
        let most =
            if axes[Z].length == 1 { [16, 8, 1] } else { [MOST_PLACES, MOST_PLACES, MOST_LAYERS] };
        let places = [X, Y, Z].map(|axis| shown(axes[axis].length, most[axis]));
        Self { axes, places }
    }

    fn cells(&self) -> Vec<Cell> {
        let mut cells = Vec::new();
        for layer in 0..self.places[Z].len() {
            for row in 0..self.places[Y].len() {
                for column in 0..self.places[X].len() {
                    cells.push([column, row, layer]);
                }
            }
        }
        cells
    }

    /// Whether some places before the `nth` drawn one are left out.
    fn follows_a_gap(&self, axis: usize, nth: usize) -> bool {
        self.places[axis][nth] as usize > nth
    }

    /// How far the `nth` drawn place is from the first. One that follows a gap stands apart.
    fn offset(&self, axis: usize, nth: usize) -> f64 {
        let gap = if self.follows_a_gap(axis, nth) { 0.6 } else { 0.0 };
        STEP * (nth as f64 + gap)
    }

    fn extent(&self, axis: usize) -> f64 {
        self.offset(axis, self.places[axis].len() - 1)
    }

    fn middle_of_layer(&self, layer: usize) -> f64 {
        let pitch = (WIDTH - 2.0 * MARGIN) / self.places[Z].len() as f64;
        MARGIN + pitch * (layer as f64 + 0.5)
    }

    fn point(&self, [column, row, layer]: Cell) -> Point {
        let left = self.middle_of_layer(layer) - self.extent(X) / 2.0;
        (left + self.offset(X, column), TOP + self.offset(Y, row))
    }

    fn draw_chip(&self, svg: &mut Svg, cell: Cell) {
        let [x, y, z] = [X, Y, Z].map(|axis| self.places[axis][cell[axis]]);
        svg.node(self.point(cell), (13.0, 13.0), (INK, INK), &format!("chip ({x}, {y}, {z})"));
    }

    /// Draws what joins `cell` to the next one along `axis`, or the last one to the first.
    fn draw_link(&self, svg: &mut Svg, cell: Cell, axis: usize) {
        let mut next = cell;
        next[axis] = (cell[axis] + 1) % self.places[axis].len();
        let from = self.point(cell);
        let to = self.point(next);
        let paint = colour(axis as u32);

        if next[axis] == 0 {
            if self.axes[axis].twisted {
                // The link round the end leads into another row or layer, so it is two stubs.
                let (dx, dy) = if axis == Y { (0.0, 20.0) } else { (20.0, 0.0) };
                svg.band(from, (from.0 + dx, from.1 + dy), 3.0, paint);
                svg.band(to, (to.0 - dx, to.1 - dy), 3.0, paint);
            } else if self.axes[axis].wraps {
                let bend = if axis == Z { 62.0 } else { 13.0 };
                svg.line(to, from, bend, paint, 0.5);
            }
        } else if !self.follows_a_gap(axis, next[axis]) {
            let bend = if axis == Z { 34.0 } else { 0.0 };
            svg.line(from, to, bend, paint, 1.0);
        } else if axis != Z {
            // A gap between layers shows in their labels.
            let middle = ((from.0 + to.0) / 2.0, (from.1 + to.1) / 2.0);
            svg.text(middle, "middle", paint, if axis == X { "⋯" } else { "⋮" });
        }
    }

    fn label_layers(&self, svg: &mut Svg, y: f64) {
        for (layer, z) in self.places[Z].iter().enumerate() {
            let prefix = if self.follows_a_gap(Z, layer) { "⋯  " } else { "" };
            svg.text((self.middle_of_layer(layer), y), "middle", INK, &format!("{prefix}z = {z}"));
        }
    }
}
