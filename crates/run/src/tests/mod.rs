//! Whole runs of `plan`, `up` and `down` on every platform, against the fake clients.

mod faults;
mod guards;
mod health;
mod holders;
mod impact;
mod order;
mod project;
mod scenarios;
mod sweep;
mod versions;
