//! What needs root: crowds, mounts and other users. Each test reruns itself as pid 1 of new
//! namespaces, where it can see and touch nothing else.

mod connections;
mod files;
mod filesystems;
mod hidden;
mod incidents;
mod kept_files;
mod kills;
mod leads;
pub mod namespaces;
mod ports;
mod processes;
mod software;
mod tables;
mod trouble;
