-- The 99th percentile and the longest pause of each build. A row stands for `count` pauses, and
-- the percentile is the nearest rank, as in `vmrec pauses`.
WITH lengths AS (
    SELECT labels['build'] AS build, duration_ns, SUM(count) AS pauses
    FROM pauses
    GROUP BY labels['build'], duration_ns
), ranks AS (
    SELECT build, duration_ns,
        SUM(pauses) OVER (PARTITION BY build ORDER BY duration_ns) AS reached,
        SUM(pauses) OVER (PARTITION BY build) AS pauses
    FROM lengths
)
SELECT build,
    MAX(pauses) AS pauses,
    MIN(CASE WHEN reached * 100 >= pauses * 99 THEN duration_ns END) AS p99_ns,
    MAX(duration_ns) AS max_ns
FROM ranks
GROUP BY build
ORDER BY build NULLS LAST
