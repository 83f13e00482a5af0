//! Collections, phases and the heap, as a recording tells them.
