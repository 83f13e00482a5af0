//! The reader: values, damage, inputs, the commands that print, and agreement with the JDK.
#![cfg(feature = "cli")]

mod commands;
mod corpus;
mod damage;
mod follow;
mod hostile;
mod inputs;
mod jdk;
mod made;
#[path = "../support/mod.rs"]
mod support;
mod values;
