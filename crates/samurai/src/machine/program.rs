//! What a process runs, and as whom.

use super::gap::Observed;
use crate::{RawText, Text};

/// What Linux appends to the path of a file that is in use but gone.
pub const DELETED: &str = " (deleted)";

/// What a process runs, and as whom. Others can only rename or delete its executable.
#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    /// Its whole name.
    pub name: RawText,
    /// Its command line. A kernel thread and a zombie have none.
    pub cmd: Observed<Option<RawText>>,
    /// Its executable's path. One that is gone ends in [`DELETED`].
    pub exe: Observed<Option<RawText>>,
    /// Whose it is.
    pub owner: Observed<Owner>,
}

/// The user of a process.
#[derive(Clone, Debug, PartialEq)]
pub enum Owner {
    /// On Unix.
    Uid {
        /// The user who started it.
        real: u32,
        /// The user whose rights it has.
        effective: u32,
    },
    /// On Windows, where a user has no number.
    Named(Text),
}

impl Program {
    pub(crate) fn masked_cmd(&self) -> Observed<Option<&Text>> {
        self.cmd.as_ref().map(|cmd| cmd.as_ref().map(RawText::masked))
    }

    /// The executable's file name, which stays when a program gives itself another name.
    pub(crate) fn file_name(&self) -> Observed<Option<&str>> {
        self.exe.as_ref().map(|exe| {
            let path = exe.as_ref()?.masked();
            path.strip_suffix(DELETED).unwrap_or(path).rsplit(['/', '\\']).next()
        })
    }
}

impl Owner {
    pub(crate) fn uid(&self) -> Option<u32> {
        match *self {
            Self::Uid { real, .. } => Some(real),
            Self::Named(_) => None,
        }
    }

    pub(crate) fn other_effective_uid(&self) -> Option<u32> {
        match *self {
            Self::Uid { real, effective } if real != effective => Some(effective),
            _ => None,
        }
    }

    pub(crate) fn is_same_user(&self, other: &Self) -> bool {
        self.uid().map_or(self == other, |uid| other.uid() == Some(uid))
    }
}
