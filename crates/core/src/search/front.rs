//! The Pareto front: the points that no other beats.

/// For points in lexicographic order, whether each is on the front. One point beats another if it is
/// nowhere higher and somewhere lower, so only an earlier one can.
pub fn of_sorted<'a, T: Ord>(points: &[&'a [T]]) -> Vec<bool> {
    let mut front: Vec<&[T]> = Vec::new();
    let mut is_on_front = |point: &'a [T]| {
        if front.last() == Some(&point) {
            return true;
        }
        // With two figures, the last of the front has the lowest second one.
        let rivals = if point.len() <= 2 { 1 } else { front.len() };
        let beats = |rival: &&[T]| rival.iter().zip(point).all(|(theirs, ours)| theirs <= ours);
        let is_beaten = front.iter().rev().take(rivals).any(beats);
        front.extend((!is_beaten).then_some(point));
        !is_beaten
    };
    points.iter().map(|&point| is_on_front(point)).collect()
}
