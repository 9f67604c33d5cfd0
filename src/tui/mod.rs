//! The terminal interface. `App` is its state, with no terminal and no clock; `drive` connects the two.

mod act;
pub mod action;
mod app;
mod dialog;
mod drive;
mod keymap;
pub mod layout;
pub mod log;
mod navigate;
mod offer;
mod picker;
mod reading;
mod scene;
mod settings;
pub mod terminal;
mod text;
pub mod theme;
mod view;

pub use app::{App, Done, Effect};
pub use drive::{Left, run};
pub use settings::Settings;
