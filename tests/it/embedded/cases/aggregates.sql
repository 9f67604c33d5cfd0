CREATE TABLE d.t AS SELECT * FROM UNNEST([STRUCT(1 AS id, 'a' AS g, 4 AS x), (2, 'a', NULL), (3, 'b', 1), (4, 'b', 1), (5, NULL, 6)]) --> ok
SELECT COUNT(*), COUNT(x), COUNT(DISTINCT x), COUNTIF(x > 1), SUM(x), SUM(DISTINCT x), AVG(x), MIN(g), MAX(x), APPROX_COUNT_DISTINCT(g) FROM d.t --> [[5, 4, 3, 2, 12, 11, 3.0, "a", 6, 2]]
SELECT COUNT(*), COUNTIF(x > 1), SUM(x), LOGICAL_AND(x > 1), STRING_AGG(g), ARRAY_AGG(x) IS NULL, APPROX_QUANTILES(x, 2) IS NULL FROM d.t WHERE FALSE --> [[0, 0, null, null, null, true, true]]
SELECT SUM(x) FROM UNNEST([9223372036854775807, 1]) x --> error: out of range
SELECT SUM(x), AVG(x) FROM UNNEST([NUMERIC '0.1', 0.2, 0.7]) x --> [[1, 0.333333333]]
SELECT MIN(x), MAX(x) FROM UNNEST([1, IEEE_DIVIDE(0, 0)]) x --> [["NaN", "NaN"]]
SELECT LOGICAL_AND(x > 0), LOGICAL_OR(x > 9), BIT_AND(x), BIT_OR(x), BIT_XOR(x) FROM d.t --> [[true, false, 0, 7, 2]]
SELECT ANY_VALUE(x), ANY_VALUE(id HAVING MAX x), MAX_BY(g, x), MIN_BY(g, id) FROM d.t WHERE id IN (2, 5) --> [[6, 5, null, "a"]]
SELECT ARRAY_AGG(x IGNORE NULLS ORDER BY id DESC), ARRAY_AGG(DISTINCT x IGNORE NULLS ORDER BY x LIMIT 2), ARRAY_AGG(x ORDER BY x)[OFFSET(0)] FROM d.t --> [[[6, 1, 1, 4], [1, 4], null]]
SELECT ARRAY_AGG(x) FROM d.t --> error: NULL element
SELECT ARRAY_AGG(t ORDER BY id DESC LIMIT 1)[OFFSET(0)].* FROM d.t --> [[5, null, 6]]
SELECT STRING_AGG(g ORDER BY id), STRING_AGG(DISTINCT g, ' | ' ORDER BY g DESC), STRING_AGG(g, '' ORDER BY id DESC LIMIT 3) FROM d.t --> [["a,a,b,b", "b | a", "bba"]]
SELECT ARRAY_CONCAT_AGG([id, 0] ORDER BY id), ARRAY_CONCAT_AGG([id, 0] ORDER BY id LIMIT 1) FROM d.t WHERE id < 3 --> [[[1, 0, 2, 0], [1, 0]]]
SELECT APPROX_QUANTILES(x, 2), APPROX_TOP_COUNT(x, 1) FROM d.t --> [[[1, 1, 6], [{"value": 1, "count": 2}]]]
SELECT STDDEV(x), STDDEV_SAMP(x), VARIANCE(x), VAR_SAMP(x), VAR_POP(x) * 3, ROUND(STDDEV_POP(x), 3), COVAR_SAMP(x, -x), COVAR_POP(x, 1), ROUND(CORR(x, 2 * x), 9) FROM UNNEST([1, 2, 3]) x --> [[1.0, 1.0, 1.0, 1.0, 2.0, 0.816, -1.0, 0.0, 1.0]]
SELECT VAR_POP(x) FROM UNNEST([1e308, -1e308]) x --> refused: VAR_POP
SELECT STDDEV(x) OVER () FROM UNNEST([1e-200, 2e-200]) x --> refused: STDDEV
SELECT CORR(1.0 * n, x) FROM UNNEST([1e200, 2e200]) x WITH OFFSET n --> refused: CORR
SELECT STDDEV(x) FROM UNNEST([NUMERIC '100000000000000000000.001', NUMERIC '100000000000000000000.003']) x --> refused: STDDEV
SELECT VAR_POP(x), VAR_POP(DISTINCT x), VAR_POP(y), VAR_POP(z) FROM UNNEST([STRUCT(NUMERIC '1000000000.5' AS x, 1e308 AS y, 1e-200 AS z), (NUMERIC '1000000001.5', 1e308, 2.0)]) --> [[0.25, 0.25, 0.0, 1.0]]
SELECT SUM(x) FROM UNNEST([1e308, 1e308]) x --> error: floating point overflow
SELECT AVG(x) FROM UNNEST([1e308, 1e308]) x --> refused: averages
SELECT SUM(x), AVG(x), STDDEV(x) FROM UNNEST([1.0, IEEE_DIVIDE(1, 0)]) x --> [["Infinity", "Infinity", "NaN"]]
SELECT STDDEV(x), CORR(x, x), VAR_POP(x) FROM UNNEST([IEEE_DIVIDE(1, 0)]) x --> [[null, null, "NaN"]]
-- An aggregate belongs to the query that it is written in.
SELECT (SELECT SUM(t.x) FROM UNNEST([1, 2])) FROM d.t WHERE id IN (1, 5) ORDER BY id --> [[8], [12]]
-- Grouping
SELECT g, SUM(x) AS s FROM d.t GROUP BY 1 HAVING s > 2 ORDER BY g --> [[null, 6], ["a", 4]]
SELECT UPPER(g) AS g, COUNT(*) FROM d.t GROUP BY g ORDER BY g DESC --> [["B", 2], ["A", 2], [null, 1]]
SELECT id > 2 AS g, COUNT(*) FROM d.t GROUP BY g ORDER BY 1 --> [[false, 2], [true, 3]]
SELECT 'all' AS label, x / 2 AS half, COUNT(*) FROM d.t WHERE x = 1 GROUP BY ALL --> [["all", 0.5, 2]]
SELECT g, GROUPING(g), COUNT(*) FROM d.t GROUP BY ROLLUP (g) ORDER BY 2, 1 --> [[null, 0, 1], ["a", 0, 2], ["b", 0, 2], [null, 1, 5]]
SELECT COUNT(*) FROM (SELECT g, x FROM d.t GROUP BY CUBE (g, x)) --> [[12]]
SELECT COUNT(*) FROM (SELECT g, x FROM d.t GROUP BY GROUPING SETS (ROLLUP ((g, x)), g, ())) --> [[9]]
SELECT x, x + 1 FROM d.t GROUP BY GROUPING SETS (x, x + 1) --> refused: grouping set
SELECT g, 1 FROM d.t GROUP BY ROLLUP (g, 2) --> refused: constant
SELECT id, COUNT(*) FROM d.t --> error: neither grouped nor aggregated
-- Windows
SELECT ROW_NUMBER() OVER (ORDER BY x, id), RANK() OVER w, DENSE_RANK() OVER w, PERCENT_RANK() OVER w, CUME_DIST() OVER w, NTILE(2) OVER (ORDER BY id)
FROM d.t WINDOW w AS (ORDER BY x) ORDER BY id --> [[4, 4, 3, 0.75, 0.8, 1], [1, 1, 1, 0.0, 0.2, 1], [2, 2, 2, 0.25, 0.6, 1], [3, 2, 2, 0.25, 0.6, 2], [5, 5, 4, 1.0, 1.0, 2]]
SELECT LAG(x) OVER w, LEAD(x, 2, -1) OVER w, LAST_VALUE(x IGNORE NULLS) OVER w, FIRST_VALUE(x) OVER (w ROWS 1 PRECEDING), NTH_VALUE(x, 2 IGNORE NULLS) OVER w
FROM d.t WHERE id < 4 WINDOW w AS (ORDER BY id) ORDER BY id --> [[null, 1, 4, 4, null], [4, -1, 4, 4, null], [null, -1, 1, null, 1]]
SELECT SUM(x) OVER (ORDER BY x), COUNT(*) OVER (ORDER BY x RANGE BETWEEN 2 PRECEDING AND CURRENT ROW), ARRAY_AGG(id) OVER (PARTITION BY g ORDER BY id)
FROM d.t ORDER BY id --> [[6, 1, [1]], [null, 1, [1, 2]], [2, 2, [3]], [2, 2, [3, 4]], [12, 2, [5]]]
SELECT DISTINCT PERCENTILE_CONT(x, 0.5) OVER (), PERCENTILE_DISC(x, 0.5) OVER (), COUNT(DISTINCT g) OVER () FROM d.t --> [[2.5, 1, 2]]
SELECT PERCENTILE_CONT(x, 0.5) OVER () FROM UNNEST([1, IEEE_DIVIDE(0, 0)]) x --> refused: percentiles
SELECT g, SUM(x) / SUM(SUM(x)) OVER () FROM d.t WHERE g IS NOT NULL AND id != 3 GROUP BY g ORDER BY g --> [["a", 0.8], ["b", 0.2]]
SELECT id FROM d.t QUALIFY ROW_NUMBER() OVER (PARTITION BY g ORDER BY x DESC, id) = 1 ORDER BY id --> [[1], [3], [5]]
SELECT id, RANK() OVER (ORDER BY id DESC) AS place FROM d.t QUALIFY place = 1 --> [[5, 1]]
SELECT ROW_NUMBER() FROM d.t --> error: needs an OVER clause
-- The modifier belongs to the aggregate, also after an argument that ends in a call.
SELECT ARRAY_AGG(NULLIF(x, 0) IGNORE NULLS), ARRAY_AGG(1 + IF(x = 0, NULL, x) IGNORE NULLS ORDER BY x LIMIT 1) FROM UNNEST([0, 2]) x --> [[[2], [3]]]
SELECT LAST_VALUE(IF(x = 1, x, NULL) IGNORE NULLS) OVER (ORDER BY x) FROM UNNEST([1, 2]) x ORDER BY x --> [[1], [1]]
SELECT LAST_VALUE(MAX(NULLIF(x, 2)) IGNORE NULLS) OVER (ORDER BY x) FROM UNNEST([1, 2]) x GROUP BY x ORDER BY x --> [[1], [1]]
SELECT ARRAY_AGG(NULLIF(x, 0) IGNORE NULLS) FROM UNNEST([0]) x HAVING ARRAY_AGG(NULLIF(x, 0) IGNORE NULLS) IS NOT NULL --> []
