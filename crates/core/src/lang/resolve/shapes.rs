//! Generates slice shapes from whole cubes.

use indexmap::IndexMap;

use crate::limits::Budget;
use crate::units::Shape;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// Sides that never shrink, so each shape once.
    Ascending,
    Any,
    /// For each size only the shape nearest to a cube, by size.
    Squarest,
}

/// The shapes of at most `most` cubes with no side above `longest`, sorted by their sides.
/// Every shape tried takes `room`, kept or not; `None` if that runs out.
pub fn of_cubes(
    cube: &Shape,
    most: u32,
    longest: u32,
    order: Order,
    room: &Budget,
) -> Option<Vec<Shape>> {
    let (mut partial, mut tried) = (vec![(Vec::new(), most)], 0);
    for &unit in cube.axes() {
        let extend = |(sides, left): (Vec<u32>, u32)| {
            let shortest = if order == Order::Any { 1 } else { sides.last().copied().unwrap_or(1) };
            (shortest.div_ceil(unit)..=left.min(longest / unit))
                .map(move |n| ([&sides[..], &[n * unit]].concat(), left / n))
        };
        partial = partial.into_iter().flat_map(extend).take(tried + room.left() + 1).collect();
        room.take(partial.len().saturating_sub(tried))?;
        tried = tried.max(partial.len());
    }
    let shapes = partial.into_iter().filter_map(|(sides, _)| Shape::new(sides));
    Some(if order == Order::Squarest { squarest(shapes) } else { shapes.collect() })
}

/// For each size, the shape whose sides have the least sum.
pub fn squarest(shapes: impl Iterator<Item = Shape>) -> Vec<Shape> {
    let girth = |shape: &Shape| shape.axes().iter().sum::<u32>();
    let mut best = IndexMap::<u32, Shape>::new();
    for shape in shapes {
        if best.get(&shape.volume()).is_none_or(|known| girth(&shape) < girth(known)) {
            best.insert(shape.volume(), shape);
        }
    }
    best.sort_keys();
    best.into_values().collect()
}

/// The box that one host's chips form in a slice: 2x2 for four, 2x4 for eight.
pub fn host_box(slice: &Shape, chips: u32) -> Option<Shape> {
    let mut sides = vec![1; slice.axes().len()];
    let mut axes = [0, 1, 1, 0].into_iter().chain((0..sides.len()).cycle().take(64));
    while sides.iter().product::<u32>() < chips {
        let fits = |&axis: &usize| {
            slice.axes().get(axis).is_some_and(|length| length.is_multiple_of(2 * sides[axis]))
        };
        let axis = axes.find(fits)?;
        sides[axis] *= 2;
    }
    Shape::new(sides).filter(|host| host.volume() == chips)
}
