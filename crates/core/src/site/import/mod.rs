//! Drafts of declarations, from what other tools write.

pub mod aicb;
pub mod cabling;
pub mod chakra;
pub mod host;
pub mod link_list;
pub mod simai_script;
