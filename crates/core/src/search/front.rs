//! The Pareto front: the points that no other beats.

/// For points in lexicographic order, whether each is on the front. One point beats another if it is
/// nowhere higher and somewhere lower, so only an earlier one can.
pub fn of_sorted<T: Ord>(points: &[&[T]]) -> Vec<bool> {
    let mut front: Vec<&[T]> = Vec::new();
    let mut on_front = Vec::new();
    for &point in points {
        // With two figures, the last of the front has the lowest second one.
        let rivals = if point.len() <= 2 { 1 } else { front.len() };
        let beats = |rival: &&[T]| rival.iter().zip(point).all(|(theirs, ours)| theirs <= ours);
        if front.last() != Some(&point) && !front.iter().rev().take(rivals).any(beats) {
            front.push(point);
        }
        on_front.push(front.last() == Some(&point));
    }
    on_front
}
