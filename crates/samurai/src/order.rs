//! Sorting with one copy of the algorithm.
//!
//! A slice's own sorts are compiled anew for each closure, at about 7 KB a copy, and all of that is
//! resident. These sort the indices instead, through a `dyn` comparison.

use std::cmp::Ordering;

/// Stable sorts, for anything but plain numbers.
pub trait OrderBy<T> {
    /// Like [`slice::sort_by`].
    fn order_by(&mut self, compare: impl Fn(&T, &T) -> Ordering);

    /// Like [`slice::sort_by_key`], but it takes each key exactly once.
    fn order_by_key<K: Ord>(&mut self, key: impl FnMut(&T) -> K);
}

/// Each of `items` once, in rising order. Collecting into a `BTreeSet` has its own sort too.
pub fn distinct<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.order_by(T::cmp);
    items.dedup();
    items
}

impl<T> OrderBy<T> for [T] {
    fn order_by(&mut self, compare: impl Fn(&T, &T) -> Ordering) {
        let sources = sorted_indices(self.len(), &|a, b| compare(&self[a], &self[b]));
        permute(sources, &mut |a, b| self.swap(a, b));
    }

    fn order_by_key<K: Ord>(&mut self, key: impl FnMut(&T) -> K) {
        let keys = Vec::from_iter(self.iter().map(key));
        let sources = sorted_indices(keys.len(), &|a, b| keys[a].cmp(&keys[b]));
        permute(sources, &mut |a, b| self.swap(a, b));
    }
}

fn sorted_indices(len: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut indices = Vec::from_iter(0..len);
    indices.sort_by(|&a, &b| compare(a, b));
    indices
}

/// Brings to each place the item that is now at `sources[place]`, one cycle at a time.
fn permute(mut sources: Vec<usize>, swap: &mut dyn FnMut(usize, usize)) {
    for start in 0..sources.len() {
        let mut place = start;
        loop {
            // A place that is its own source is done.
            let source = std::mem::replace(&mut sources[place], place);
            if source == start {
                break;
            }
            swap(place, source);
            place = source;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::OrderBy;

    proptest! {
        #[test]
        fn agrees_with_the_standard_stable_sort(keys in prop::collection::vec(0..8_u8, 0..80)) {
            let mut expected = Vec::from_iter(keys.into_iter().enumerate());
            let (mut compared, mut keyed) = (expected.clone(), expected.clone());
            expected.sort_by_key(|&(_, key)| key);
            compared.order_by(|a, b| a.1.cmp(&b.1));
            keyed.order_by_key(|&(_, key)| key);
            prop_assert_eq!((&compared, &keyed), (&expected, &expected));
        }
    }
}
