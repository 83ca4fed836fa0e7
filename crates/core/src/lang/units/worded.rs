//! Enums of which each variant has a word in the language, on the command line and in JSON.

/// Each word is stated once, beside its variant. Help and errors list them in that order.
macro_rules! worded {
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal,)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
        $(#[$meta])*
        pub enum $name {
            $($(#[$doc])* #[serde(rename = $word)] $variant,)*
        }

        #[allow(dead_code)]
        impl $name {
            /// Every one.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];
            pub(crate) const WORDS: &[&str] = &[$($word,)*];
            pub(crate) const BY_WORD: &[(&str, Self)] = &[$(($word, Self::$variant),)*];

            /// As topoc reads and writes it.
            pub const fn word(self) -> &'static str {
                Self::WORDS[self as usize]
            }
        }
    };
}

pub(crate) use worded;
