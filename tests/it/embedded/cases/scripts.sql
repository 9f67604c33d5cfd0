DECLARE a, b INT64 DEFAULT 2; DECLARE c DEFAULT (SELECT 'x'); DECLARE d DATE; SET a = a * 10; SELECT a, b, c, d --> [[20, 2, "x", null]]
DECLARE a, b INT64; SET (a, b) = (1, 2); SET (a, b) = (b, a); SELECT a, b --> [[2, 1]]
DECLARE a INT64; DECLARE b DATE; SET (a, b) = (SELECT AS STRUCT 1, DATE '2027-01-04'); SELECT a, b --> [[1, "2027-01-04"]]
DECLARE v DEFAULT [STRUCT(b'\\x"\xff' AS b, 0.1 + 0.2 AS f, JSON '"q"' AS j, TIMESTAMP '0001-01-01' AS t, 'it\'s "\\' AS s, [NUMERIC '1e-9'] AS n)]; SELECT v
--> [[[{"b": "XHgi/w==", "f": 0.30000000000000004, "j": "q", "t": "0001-01-01T00:00:00Z", "s": "it's \"\\", "n": [1e-9]}]]]
DECLARE r DEFAULT RAND(); SELECT r = r --> [[true]]
DECLARE x DEFAULT 1; SELECT x FROM (SELECT 2 AS x) --> [[2]]
DECLARE n INT64; SET n = 'a' --> error: needs type INT64
DECLARE s DEFAULT '2027-01-04'; SELECT DATE '2027-01-04' = s --> error: no matching signature
BEGIN DECLARE inner_ INT64; END; SELECT inner_ --> error: unrecognized name
DECLARE n DEFAULT 1; CREATE VIEW d.v AS SELECT n AS n --> error: unrecognized name: n
DECLARE n DEFAULT 2; IF n = 1 THEN SELECT 'one'; ELSEIF n = 2 THEN SELECT 'two'; ELSE SELECT 'many'; END IF --> [["two"]]
BEGIN CASE 3 WHEN 1 THEN SELECT 'one'; ELSE SELECT 'other'; END CASE; END --> [["other"]]
DECLARE n, total INT64 DEFAULT 0;
WHILE n < 9 DO SET n = n + 1; IF n = 2 THEN CONTINUE; END IF; IF n = 4 THEN BREAK; END IF; SET total = total + n; END WHILE;
REPEAT SET total = total * 10; UNTIL total > 100 END REPEAT;
outer_: LOOP LOOP LEAVE outer_; END LOOP; END LOOP outer_;
FOR one IN (SELECT x FROM UNNEST([1, 2]) x ORDER BY x) DO SET total = total * 10 + one.x; END FOR;
SELECT total --> [[40012]]
SELECT 1; RETURN; SELECT 2 --> [[1]]
ASSERT (SELECT 1) = 2 AS 'one is not two' --> error: one is not two
BEGIN SELECT 1 / 0; EXCEPTION WHEN ERROR THEN SELECT @@error.message; END --> [["division by zero"]]
BEGIN RAISE USING MESSAGE = 'first'; EXCEPTION WHEN ERROR THEN RAISE; END --> error: first
-- BigQuery would not have failed here, so the handler must not run.
BEGIN SELECT SOUNDEX('a'); EXCEPTION WHEN ERROR THEN SELECT 'caught'; END --> refused: SOUNDEX
BEGIN SET @@time_zone = 'Asia/Tokyo'; END --> refused: @@time_zone
CREATE TEMP TABLE t AS SELECT 1 AS n; INSERT t VALUES (2); SELECT SUM(n) FROM _SESSION.t --> [[3]]
SELECT * FROM t --> error: must be qualified
CREATE TABLE d.t AS SELECT 1 AS n; BEGIN TRANSACTION; INSERT d.t VALUES (2); UPDATE d.t SET n = n * 10 WHERE TRUE; COMMIT; SELECT SUM(n) FROM d.t --> [[30]]
BEGIN TRANSACTION; DELETE d.t WHERE TRUE; ROLLBACK; SELECT COUNT(*) FROM d.t --> [[2]]
BEGIN BEGIN TRANSACTION; DELETE d.t WHERE TRUE; SELECT 1 / 0; COMMIT TRANSACTION;
EXCEPTION WHEN ERROR THEN SELECT @@error.message; ROLLBACK TRANSACTION; END; SELECT COUNT(*) FROM d.t --> [[2]]
BEGIN TRANSACTION; DELETE d.t WHERE TRUE --> ok
SELECT COUNT(*) FROM d.t --> [[2]]
BEGIN TRANSACTION; DROP TABLE d.t --> error: a transaction cannot
DECLARE n INT64; EXECUTE IMMEDIATE FORMAT('SELECT MAX(n) + ? - ? FROM d.%s', 't') INTO n USING 5, 1; EXECUTE IMMEDIATE 'SELECT @n + 1' USING n AS n --> [[25]]
-- Functions and procedures
CREATE TEMP FUNCTION half(x FLOAT64) AS (x / 2); CREATE TEMP FUNCTION quarter(x ANY TYPE) RETURNS FLOAT64 AS (half(half(x))); SELECT quarter(n) FROM d.t ORDER BY n --> [[2.5], [5.0]]
CREATE TEMP FUNCTION pick(pairs ANY TYPE, wanted STRING) AS ((SELECT value FROM UNNEST(pairs) WHERE key = wanted));
SELECT pick([STRUCT('a' AS key, 1 AS value), ('b', 2)], key) FROM UNNEST(['b', 'c']) AS key ORDER BY key --> [[2], [null]]
CREATE TEMP FUNCTION total(all_ ARRAY<INT64>) AS ((SELECT SUM(x) FROM UNNEST(all_) x)); SELECT total(ARRAY_AGG(n)) FROM d.t --> [[30]]
CREATE TEMP FUNCTION same(x FLOAT64) AS (x = x); SELECT same(RAND()) --> [[true]]
CREATE TEMP FUNCTION forever(x INT64) AS (forever(x)); SELECT forever(1) --> error: deeper than the limit
CREATE TEMP FUNCTION f(x FLOAT64) RETURNS FLOAT64 LANGUAGE js AS 'return x'; SELECT f(1) --> refused: language js
CREATE FUNCTION d.t(x INT64) AS (x + 1); CREATE VIEW d.more AS SELECT d.t(n) AS n FROM d.t --> ok
SELECT SUM(n) FROM d.more --> [[32]]
CREATE TABLE FUNCTION d.above(low INT64) AS SELECT n FROM d.t WHERE n > low; SELECT * FROM d.above(10) --> [[20]]
CREATE PROCEDURE d.add(x INT64, INOUT total INT64) BEGIN SET total = total + x; END --> ok
DECLARE sum_ DEFAULT 1; CALL d.add(2, sum_); SELECT sum_ --> [[3]]
CREATE PROCEDURE d.again() BEGIN CALL d.again(); END; CALL d.again() --> error: deeper than the limit
DROP FUNCTION d.t; SELECT d.t(1) --> error: routine d.t() was not found
