//! Samurai on made-up machines.
#![cfg(test)]

mod alerts;
mod answers;
mod diagnosis;
mod folders;
mod history;
mod incidents;
mod kill;
mod machine;
mod managers;
mod overview;
mod ports;
mod secrets;
mod stage;
mod withheld;
