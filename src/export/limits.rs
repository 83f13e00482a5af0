//! What a table export refuses. Each limit is far above what real recordings bring.

/// The tables of one recording. HotSpot has about 200 event types.
pub const MAX_TABLES: usize = 4096;

/// The columns of one table, once its structs are spread out.
pub const MAX_COLUMNS: usize = 4096;

/// The bytes of a cell that is put together from parts: a stack, or an array or struct as JSON.
pub const MAX_CELL_BYTES: usize = 16 << 20;

/// The labels of one recording, which every row repeats, in bytes.
pub const MAX_LABEL_BYTES: usize = 64 << 10;
