#![doc = include_str!("../docs/library.md")]

mod api;
mod error;
mod limits;
mod strategy;

pub mod abstraction;
pub mod check;
pub mod cli;
pub mod cluster;
pub mod components;
pub mod compose;
pub mod diagnose;
pub mod equiv;
pub mod explore;
pub mod files;
pub mod lts;
pub mod model;
pub mod network;
pub mod promela;
pub mod symbolic;
pub mod verify;

pub use api::{Answer, check_system};
pub use cli::Allocator;
pub use equiv::Equivalence;
pub use error::{Error, Result, Stop};
pub use formats::Diagnostic;
pub use limits::Limits;
pub use lts::Lts;
pub use model::{LoadOptions, Model};
pub use strategy::Strategy;
