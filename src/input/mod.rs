//! Opens whatever a user names.
