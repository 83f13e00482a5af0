//! What people read: the analyses as [`text`] or [`html`], and [`events`] as the JDK shows them.

pub mod events;
pub mod html;
pub mod phoneme;
pub mod text;
