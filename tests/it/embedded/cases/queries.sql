CREATE TABLE d.a AS SELECT 1 AS k, 'a1' AS v, [STRUCT('x' AS key, 1 AS value), ('y', 2)] AS params UNION ALL SELECT 2, 'a2', NULL --> ok
CREATE TABLE d.b AS SELECT 2 AS k, 'b2' AS w UNION ALL SELECT 3, 'b3' --> ok
-- NULL and then NaN sort first.
SELECT x FROM UNNEST([1, NULL, IEEE_DIVIDE(0, 0), IEEE_DIVIDE(-1, 0)]) x ORDER BY x --> [[null], ["NaN"], ["-Infinity"], [1.0]]
SELECT x FROM UNNEST([1, NULL, 2]) x ORDER BY x DESC --> [[2], [1], [null]]
SELECT x FROM UNNEST([1, NULL, 2]) x ORDER BY x NULLS LAST LIMIT 2 OFFSET 1 --> [[2], [null]]
SELECT s FROM UNNEST(['b', 'É', 'B', 'a']) s ORDER BY s --> [["B"], ["a"], ["b"], ["É"]]
SELECT -k AS k FROM d.a ORDER BY k --> [[-2], [-1]]
SELECT * EXCEPT (params) REPLACE (k * 10 AS k), FROM d.a ORDER BY 1 --> [[10, "a1"], [20, "a2"]]
SELECT 1 AS a, a + 1 --> error: unrecognized name: a
SELECT k + 1 AS n FROM d.a WHERE n > 1 --> error: unrecognized name: n
SELECT parms FROM d.a --> error: did you mean params
SELECT "k" FROM d.a LIMIT 1 --> [["k"]]
SELECT * FROM D.A --> error: D.A was not found
SELECT * FROM a --> error: must be qualified with a dataset
SELECT 1 AS date, 2 offset, 3 `select`, 4 AS value, 5 AS user # a comment
--> [[1, 2, 3, 4, 5]]
-- Joins
SELECT * EXCEPT (params) FROM d.a FULL JOIN d.b USING (k) ORDER BY k --> [[1, "a1", null], [2, "a2", "b2"], [3, null, "b3"]]
SELECT a.k, b IS NULL FROM d.a LEFT JOIN d.b ON a.k = b.k ORDER BY 1 --> [[1, true], [2, false]]
SELECT b.k, v FROM d.a RIGHT JOIN d.b ON a.k = b.k ORDER BY 1 --> [[2, "a2"], [3, null]]
SELECT COUNT(*) FROM d.a, d.b CROSS JOIN d.b AS c --> [[8]]
SELECT k FROM d.a JOIN d.b ON TRUE --> error: ambiguous
-- A name in one pair of backticks hides no column.
CREATE TABLE d.k AS SELECT 7 AS k --> ok
SELECT k + 1 FROM `d.k` --> [[8]]
SELECT k FROM d.k --> [[{"k": 7}]]
SELECT b.w FROM `d.b` ORDER BY 1 LIMIT 1 --> [["b2"]]
-- Arrays as tables
SELECT k, p.key, value, n FROM d.a, UNNEST(params) AS p WITH OFFSET AS n ORDER BY n --> [[1, "x", 1, 0], [1, "y", 2, 1]]
SELECT k, key FROM d.a LEFT JOIN UNNEST(params) ON value > 1 ORDER BY k --> [[1, "y"], [2, null]]
SELECT p.key, n, offset, params.value FROM d.a,a.params AS p WITH OFFSET n, a.params WITH OFFSET WHERE n > offset --> [["y", 1, 0, 1]]
SELECT STRING_AGG(key) FROM d.a, UNNEST(params) GROUP BY k --> [["x,y"]]
WITH table AS (SELECT 1 AS top) SELECT top FROM table --> [[1]]
SELECT CASE WHEN k = 1 ELSE 1 END FROM d.a --> error: expected THEN, found ELSE
SELECT k, p.key, n, p IS NULL FROM d.a LEFT JOIN UNNEST(params) p WITH OFFSET n ORDER BY k, n --> [[1, "x", 0, false], [1, "y", 1, false], [2, null, null, true]]
SELECT (SELECT MAX(x) FROM UNNEST(ARRAY_AGG(k)) x) FROM d.a --> [[2]]
SELECT x, k FROM UNNEST([5]) x WITH OFFSET LEFT JOIN (SELECT 1 k) ON k = x --> [[5, null]]
SELECT x, y FROM UNNEST([5, 6]) x WITH OFFSET JOIN UNNEST([7]) y WITH OFFSET USING (offset) QUALIFY RANK() OVER (ORDER BY x) = 1 --> [[5, 7]]
SELECT * FROM d.__TABLES__ --> refused: __TABLES__
SELECT COUNT(*) FROM d.a LEFT JOIN a.params --> [[3]]
SELECT (SELECT value FROM UNNEST(params) WHERE key = 'y'), EXISTS (SELECT 1 FROM a.params), params IS NULL FROM d.a ORDER BY k --> [[2, true, false], [null, false, false]]
SELECT (SELECT p.key FROM UNNEST(params) p WHERE value >= k LIMIT 1), EXISTS (SELECT 1 FROM UNNEST(params) WHERE value > k), ARRAY(SELECT value + k FROM UNNEST(params)), (SELECT [value] FROM UNNEST(params) WHERE key = 'x')
FROM d.a ORDER BY k --> [["x", true, [2, 3], [1]], [null, false, [], []]]
SELECT (SELECT (SELECT y FROM UNNEST([x, k]) y WHERE y > k) FROM UNNEST([2]) x) AS found, COUNT(*) FROM d.a GROUP BY found ORDER BY 1 --> [[null, 1], [2, 1]]
SELECT SUM(k) AS total FROM d.a HAVING EXISTS (SELECT 1 FROM UNNEST(ARRAY_AGG(k + 2)) x WHERE x > total) --> [[3]]
SELECT (SELECT value FROM UNNEST(params)) FROM d.a --> error: more than one element
SELECT (SELECT AS STRUCT MIN(value) AS low, MAX(value) AS high FROM UNNEST(params)).* FROM d.a ORDER BY k --> [[1, 2], [null, null]]
SELECT AS VALUE STRUCT(1 AS a, 2 AS b) --> [[1, 2]]
-- Set operations and WITH
SELECT 1 UNION ALL SELECT 2.5 UNION ALL SELECT NULL ORDER BY 1 --> [[null], [1.0], [2.5]]
SELECT DATE '2027-01-04' UNION DISTINCT SELECT '2027-01-04' --> [["2027-01-04"]]
SELECT 1 UNION ALL SELECT 'a' --> error: incompatible types
SELECT 1 UNION SELECT 2 --> error: UNION ALL
SELECT k FROM d.a EXCEPT DISTINCT SELECT k FROM d.b --> [[1]]
SELECT k FROM d.a INTERSECT DISTINCT SELECT k FROM d.b --> [[2]]
SELECT s.a FROM (SELECT STRUCT(1 AS a, 2 AS b) AS s UNION ALL SELECT STRUCT(3 AS b, 4 AS a)) ORDER BY 1 --> [[1], [3]]
SELECT 1 AS a, 2 AS b UNION ALL BY NAME SELECT 4 AS b, 3 AS a ORDER BY a --> [[1, 2], [3, 4]]
SELECT 1 AS a FULL OUTER UNION ALL BY NAME SELECT 'x' AS b ORDER BY a --> [[null, "x"], [1, null]]
SELECT 1 AS a UNION ALL CORRESPONDING SELECT 2 AS a --> refused: CORRESPONDING
WITH one AS (SELECT 1 AS n), two AS (SELECT n + 1 AS n FROM one) SELECT * FROM one, two --> [[1, 2]]
WITH RECURSIVE up AS (SELECT 1 AS n UNION ALL SELECT n + 1 FROM up WHERE n < 4) SELECT SUM(n) FROM up --> [[10]]
SELECT * FROM (SELECT 'p' AS g, w, k FROM d.b) PIVOT (SUM(k) FOR w IN ('b2', 'b3' AS other, 'none')) --> [["p", 2, 3, null]]
SELECT * FROM (SELECT k FROM d.b) PIVOT (COUNT(k) FOR IF(RAND() < 0.5, TRUE, FALSE) IN (TRUE, FALSE)) --> refused: PIVOT by a random value
SELECT a + b FROM (SELECT x, RAND() < 0.5 AS k FROM UNNEST(GENERATE_ARRAY(1, 1000)) x) PIVOT (COUNT(x) FOR k IN (TRUE a, FALSE b)) --> [[1000]]
SELECT * FROM (SELECT 'p' AS g, 1 AS q1, NULL AS q2, 3 AS q3) UNPIVOT (n FOR quarter IN (q1, q2, q3 AS 'last')) ORDER BY n --> [["p", 1, "q1"], ["p", 3, "last"]]
-- Pipe syntax
FROM d.b |> WHERE k > 1 |> EXTEND k * 2 AS twice |> SET w = UPPER(w) |> DROP k |> RENAME twice AS n |> ORDER BY n DESC |> LIMIT 1 --> [["B3", 6]]
FROM d.a |> LEFT JOIN d.b ON a.k = b.k |> AGGREGATE COUNT(b.k) AS found GROUP BY a.v |> AS t |> ORDER BY t.v |> SELECT found --> [[0], [1]]
SELECT 2 AS n |> UNION ALL (SELECT 1) |> WHERE ROW_NUMBER() OVER (ORDER BY n) = 1 --> [[1]]
FROM d.b |> TABLESAMPLE SYSTEM (1 PERCENT) --> refused: TABLESAMPLE
-- Wildcard tables have the newest one's columns.
CREATE TABLE logs.events_20270101 AS SELECT 1 AS n, STRUCT(1 AS a) AS s;
CREATE TABLE logs.events_20270102 AS SELECT 'new' AS added, 2 AS n, STRUCT(2 AS a, 3 AS b) AS s --> ok
SELECT *, _TABLE_SUFFIX FROM `logs.events_*` ORDER BY n --> [[null, 1, {"a": 1, "b": null}, "20270101"], ["new", 2, {"a": 2, "b": 3}, "20270102"]]
SELECT n FROM logs.events_2027* WHERE _table_suffix BETWEEN '0102' AND '0131' --> [[2]]
CREATE TABLE logs.events_20270103 AS SELECT 'changed' AS n, 'x' AS added; SELECT COUNT(added) FROM `logs.events_*` --> [[2]]
SELECT n FROM `logs.events_*` WHERE _TABLE_SUFFIX > '20270102' --> [["changed"]]
SELECT n FROM `logs.events_*` --> error: another type
SELECT * FROM `logs.none_*` --> error: does not match any table
CREATE TABLE acme-2b.raw.2027_orders AS SELECT 1 AS n; SELECT n FROM acme-2b.raw.2027_orders --> [[1]]
SELECT table_name, table_type FROM logs.INFORMATION_SCHEMA.TABLES ORDER BY 1 LIMIT 1 --> [["events_20270101", "BASE TABLE"]]
SELECT column_name, data_type FROM d.INFORMATION_SCHEMA.COLUMNS WHERE table_name = 'a' AND ordinal_position = 3 --> [["params", "ARRAY<STRUCT<key STRING, value INT64>>"]]
SELECT * FROM `region-us`.INFORMATION_SCHEMA.JOBS --> refused: INFORMATION_SCHEMA.JOBS
SELECT * FROM d.a FOR SYSTEM_TIME AS OF CURRENT_TIMESTAMP() --> refused: SYSTEM_TIME
SELECT * FROM d.a TABLESAMPLE SYSTEM (10 PERCENT) --> refused: TABLESAMPLE
SELECT * FROM ML.PREDICT(MODEL d.m, TABLE d.a) --> refused: PREDICT
