-- The ten longest pauses of the fleet, and where to find them.
SELECT duration_ns, kind, name, labels['build'] AS build, source, start_unix_ns
FROM pauses
ORDER BY duration_ns DESC, source, start_unix_ns
LIMIT 10
