//! Text and HTML for people.

pub mod events;
pub mod gc;
pub mod html;
pub mod phoneme;
pub mod text;
