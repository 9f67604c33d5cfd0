CREATE TABLE d.t (id INT64 NOT NULL, name STRING(3) DEFAULT 'new', price NUMERIC(4, 2), tags ARRAY<STRING>, s STRUCT<a INT64, b DATE>, PRIMARY KEY (id) NOT ENFORCED)
OPTIONS (description = 'Things', labels = [('team', 'x')]) --> ok
CREATE TABLE d.t (n INT64) --> error: exists already
CREATE TABLE IF NOT EXISTS d.t (n INT64) --> ok
CREATE OR REPLACE VIEW d.t AS SELECT 1 AS n --> error: is a table, not a view
CREATE TABLE d.T (n INT64) --> refused: letter case
CREATE TABLE d.u AS SELECT 1 --> error: needs a name
CREATE TABLE d.u AS SELECT 1 AS a, 2 AS A --> error: duplicate column
CREATE TABLE d.u (g GEOGRAPHY) --> refused: GEOGRAPHY
CREATE TABLE d.u (n INT64) PARTITION BY _PARTITIONDATE --> refused: ingestion time
CREATE TABLE d.u (n INT64) PARTITION BY n --> error: cannot partition by n
SELECT option_value FROM d.INFORMATION_SCHEMA.TABLE_OPTIONS ORDER BY option_name --> [["\"Things\""], ["[STRUCT(\"team\", \"x\")]"]]
INSERT d.t (id, price) VALUES (1, 1.005), (2, 3); INSERT INTO d.t SELECT 3, 'c', NULL, ['x'], (1, '2027-01-04'); SELECT * FROM d.t ORDER BY id
--> [[1, "new", 1.01, [], null], [2, "new", 3, [], null], [3, "c", null, ["x"], {"a": 1, "b": "2027-01-04"}]]
INSERT d.t (name) VALUES ('a') --> error: required field id
INSERT d.t (id, name) VALUES (4, 'ok'), (5, 'long') --> error: too large for column name
INSERT d.t (id, price) VALUES (4, 100) --> error: too large for column price
INSERT d.t (id) VALUES ('4') --> error: needs type INT64
INSERT d.t (id) VALUES (4.0) --> error: needs type INT64
INSERT d.t (id, tags) VALUES (4, ['a', NULL]) --> error: NULL element
SELECT COUNT(*) FROM d.t --> [[3]]
UPDATE d.t SET name = 'x' --> error: expected WHERE
UPDATE d.t x SET x.s.a = id * 10, name = DEFAULT WHERE id = 3; SELECT name, s FROM d.t WHERE id = 3 --> [["new", {"a": 30, "b": "2027-01-04"}]]
UPDATE d.t SET name = n.name FROM (SELECT 1 AS id, 'one' AS name) n WHERE t.id = n.id; SELECT name, @@row_count FROM d.t WHERE id = 1 --> [["one", 1]]
UPDATE d.t SET name = v FROM UNNEST(['a', 'b']) v WHERE id = 1 --> error: at most one source row
DELETE d.t WHERE id IN (SELECT 2); SELECT id FROM d.t ORDER BY id --> [[1], [3]]
CREATE TABLE d.m PARTITION BY day AS SELECT k, 0 AS v, DATE '2027-01-01' + k AS day FROM UNNEST([1, 2, 3]) k;
MERGE d.m T USING (SELECT k, k * 10 AS v FROM UNNEST([2, 3, 4]) k) S ON T.k = S.k
WHEN MATCHED AND S.k = 3 THEN DELETE
WHEN MATCHED THEN UPDATE SET v = S.v
WHEN NOT MATCHED THEN INSERT (k, v) VALUES (k, v)
WHEN NOT MATCHED BY SOURCE THEN UPDATE SET v = -k;
SELECT k, v, @@row_count FROM d.m ORDER BY k --> [[1, -1, 4], [2, 20, 4], [4, 40, 4]]
SELECT partition_id, total_rows FROM d.INFORMATION_SCHEMA.PARTITIONS WHERE table_name = 'm' ORDER BY 1 --> [["20270102", 1], ["20270103", 1], ["__NULL__", 1]]
MERGE d.m T USING UNNEST([1, 1]) S ON T.k = S WHEN MATCHED THEN UPDATE SET v = 0 --> error: at most one source row
MERGE d.m USING (SELECT 9, 9, DATE '2027-01-09') ON FALSE WHEN NOT MATCHED BY SOURCE AND k > 1 THEN DELETE WHEN NOT MATCHED THEN INSERT ROW; SELECT k FROM d.m ORDER BY k --> [[1], [9]]
-- A clause's values are worked out only for its own rows.
CREATE TABLE d.n (id INT64 NOT NULL, v FLOAT64); INSERT d.n VALUES (1, 0), (2, 0), (8, 0), (9, 4);
MERGE d.n T USING (SELECT id, IF(id = 1, 0, 2) AS x FROM UNNEST([1, 2, 3]) id) S ON T.id = S.id
WHEN MATCHED AND x = 0 THEN UPDATE SET id = T.id + 10
WHEN MATCHED THEN UPDATE SET v = 1 / x
WHEN NOT MATCHED THEN INSERT VALUES (id, 4 / x)
WHEN NOT MATCHED BY SOURCE AND v = 0 THEN DELETE
WHEN NOT MATCHED BY SOURCE THEN UPDATE SET v = 1 / v;
SELECT * FROM d.n ORDER BY id --> [[2, 0.5], [3, 2.0], [9, 0.25], [11, 0.0]]
MERGE d.n USING (SELECT 5, 1) ON FALSE WHEN NOT MATCHED BY SOURCE THEN DELETE WHEN NOT MATCHED THEN INSERT ROW; SELECT * FROM d.n --> [[5, 1.0]]
MERGE d.n USING (SELECT NULL, 1) ON FALSE WHEN NOT MATCHED THEN INSERT ROW --> error: required field id
CREATE TABLE d.copied COPY d.m; CREATE TABLE d.alike LIKE d.m; TRUNCATE TABLE d.m; SELECT (SELECT COUNT(*) FROM d.copied), (SELECT COUNT(day) FROM d.alike), (SELECT COUNT(*) FROM d.m) --> [[2, 0, 0]]
CREATE OR REPLACE TABLE d.copied AS SELECT k + 1 AS k FROM d.copied; SELECT SUM(k) FROM d.copied --> [[12]]
ALTER TABLE d.copied ADD COLUMN tags ARRAY<STRING>, ADD COLUMN IF NOT EXISTS k STRING, ADD COLUMN gone INT64;
ALTER TABLE d.copied DROP COLUMN gone; ALTER TABLE d.copied RENAME COLUMN k TO n; ALTER TABLE d.copied ALTER COLUMN n SET DATA TYPE FLOAT64;
ALTER TABLE d.copied RENAME TO renamed; SELECT n, tags IS NULL FROM d.renamed ORDER BY n --> [[2.0, false], [10.0, false]]
SELECT * FROM d.copied --> error: not found
-- A view follows the table under it.
CREATE VIEW d.v AS SELECT * FROM d.renamed; CREATE OR REPLACE TABLE d.renamed AS SELECT 'text' AS other; SELECT other FROM d.v --> [["text"]]
CREATE VIEW d.named (a) AS SELECT 1; SELECT a FROM d.named --> [[1]]
DROP TABLE d.renamed; SELECT * FROM d.v --> error: in view d.v
INSERT d.v VALUES (1) --> error: is a view
DROP TABLE d.v --> error: is a view
DROP VIEW d.v; DROP VIEW IF EXISTS d.v --> ok
CREATE MATERIALIZED VIEW d.total AS SELECT COUNT(*) AS n FROM d.t; INSERT d.t (id) VALUES (7); SELECT n FROM d.total --> [[3]]
-- Datasets with names that DuckDB has a use for, and projects.
CREATE TABLE temp.t AS SELECT 1 AS n; CREATE TABLE dev.t AS SELECT 2 AS n; CREATE TABLE main.t AS SELECT 3 AS n; SELECT * FROM temp.t a, dev.t b, main.t c --> [[1, 2, 3]]
CREATE TABLE `one.p.t` AS SELECT 1 AS n; SELECT n FROM p.t --> [[1]]
CREATE TABLE `two.p.t` AS SELECT 2 AS n; SELECT * FROM `one.p.t`, `two.p.t` --> [[1, 2]]
SELECT n FROM p.t --> error: several projects (one, two)
SELECT n FROM `three.p.t` --> error: not found
CREATE SCHEMA s; CREATE TABLE s.t (n INT64) --> ok
DROP SCHEMA s --> error: not empty
DROP SCHEMA s CASCADE; CREATE SCHEMA s; CREATE TABLE s.t (n INT64) --> ok
CREATE TABLE d.`odd "name` AS SELECT 'a' AS `it's "odd"`; SELECT * FROM d.`odd "name` --> [["a"]]
ALTER TABLE d.t ADD PRIMARY KEY (id) NOT ENFORCED, ADD CONSTRAINT own FOREIGN KEY (id) REFERENCES d.t (id) NOT ENFORCED;
GRANT `roles/bigquery.dataViewer` ON TABLE d.t TO 'group:readers@example.com'; SELECT 1 --> [[1]]
LOAD DATA INTO d.t FROM FILES (uris = ['t.csv']) --> refused: LOAD DATA
EXPORT DATA OPTIONS (uri = 'out.csv') AS SELECT 1 --> refused: EXPORT DATA
CREATE EXTERNAL TABLE d.e OPTIONS (uris = ['t.csv']) --> refused: EXTERNAL TABLE
CREATE MODEL d.model AS SELECT 1 --> refused: MODEL
