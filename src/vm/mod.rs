//! What any VM needs, and adapters for real ones.
