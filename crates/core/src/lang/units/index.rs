//! Typed positions in an `IndexVec`.

/// `index_vec`'s own macro lets `usize` be compared with the new type, which breaks the inference of
/// types in every crate that depends on this one.
macro_rules! index_type {
    ($name:ident) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);

        impl index_vec::Idx for $name {
            fn from_usize(index: usize) -> Self {
                Self(index as u32)
            }

            fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl std::ops::Add<usize> for $name {
            type Output = Self;

            fn add(self, steps: usize) -> Self {
                Self(self.0 + steps as u32)
            }
        }
    };
}

pub(crate) use index_type;
