//! Events, types and counts, as the JDK's `jfr` tool shows them.
