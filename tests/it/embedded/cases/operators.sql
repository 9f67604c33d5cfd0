-- Literals
0x1F --> INT64 31
-9223372036854775808 --> -9223372036854775808
9223372036854775808 --> error: too large
.5e1 --> FLOAT64 5.0
'it\'s\t\u00e9\x41\101' --> "it's\téAA"
r'a\n\'' --> "a\\n\\'"
"""two "quoted" words""" --> "two \"quoted\" words"
'one' ' two' --> "one two"
b'\x00\xff"' --> BYTES "AP8i"
LENGTH('a\x00b') --> 3
'\q' --> error: illegal escape
NUMERIC '1.0000000005' --> NUMERIC 1.000000001
NUMERIC '12345678901234567890.5' --> "12345678901234567890.5"
DATE '2027-2-3' --> DATE "2027-02-03"
DATE '2027-02-30' --> error: invalid DATE
TIMESTAMP '2027-06-01 12:00:00 Europe/Berlin' --> TIMESTAMP "2027-06-01T10:00:00Z"
TIMESTAMP '9999-12-31 23:59:59.999999' --> "9999-12-31T23:59:59.999999Z"
TIMESTAMP '2016-12-31 23:59:60.25' --> "2017-01-01T00:00:00.25Z"
BIGNUMERIC '1' --> refused: BIGNUMERIC
-- Arithmetic
2 + 3 * 4 - -1 --> INT64 15
7 / 2 --> FLOAT64 3.5
1 / 0 --> error: division by zero
1.5 / 0 --> error: division by zero
NUMERIC '1' / 0 --> error: division by zero
CAST(NULL AS INT64) / 0 --> null
9223372036854775807 + 1 --> error: verflow
2147483647 + 1 --> 2147483648
1e308 * 10 --> error: overflow
1e308 + 1e308 --> error: overflow
-1e308 - 1e308 --> error: overflow
0.1 + 0.2 --> 0.30000000000000004
NUMERIC '0.1' + 0.2 --> NUMERIC 0.3
NUMERIC '2' / 3 --> NUMERIC 0.666666667
NUMERIC '123456789012345.5' * 1234567 --> "152415677640604346898.5"
NUMERIC '1e28' * 10 --> error: overflow
NUMERIC '1.5' * CAST(2 AS FLOAT64) --> FLOAT64 3.0
+(1) - (2.5) --> -1.5
'1' * 1 --> error: no matching signature for operator *
5 % 2 --> error: syntax error
-- Bits
[6 & 3, 6 | 3, 6 ^ 3, ~6, ~2 * 2] --> [2, 7, 5, -7, -6]
[1 << 63, 1 << 64, -1 >> 60, 1 << 2 + 1] --> [-9223372036854775808, 0, 15, 8]
1 << -1 --> error: negative
-- Comparisons and logic
[1 = 1.0, 1 != 2, 1 <> 1, 'B' < 'a', 2 >= NUMERIC '2', FALSE < TRUE, 2 <= 1, b'b' > b'a'] --> [true, true, false, true, true, true, false, true]
DATE '2027-01-04' > '2027-01-03' --> true
DATE '2027-01-04' = DATETIME '2027-01-04 00:00:00' --> true
DATE '2027-01-04' = TIMESTAMP '2027-01-04' --> error: no matching signature
1 = '1' --> error: no matching signature
[1] = [1] --> error: not defined
SELECT n = n, n != n, n > 1, n < 1, 1 <= n, n BETWEEN 0 AND n, n IN (n), n IS NOT DISTINCT FROM n, n = NULL
FROM (SELECT IEEE_DIVIDE(0, 0) AS n) --> [[false, true, false, false, false, false, false, true, null]]
SELECT (1, NULL) = (1, NULL), (1, NULL) = (2, NULL), STRUCT(1 AS a, 2 AS b) = STRUCT(1 AS b, 2 AS a) --> [[null, false, true]]
SELECT NULL AND FALSE, NULL OR TRUE, NULL AND TRUE, NOT 1 = 2 --> [[false, true, null, true]]
SELECT NULL IS NULL, 1 IS NOT NULL, NULL IS TRUE, NULL IS NOT FALSE, NULL IS UNKNOWN, NULL IS DISTINCT FROM 1 --> [[true, true, false, true, true, true]]
1 AND TRUE --> error: needs type BOOL
SELECT 2 BETWEEN 1 AND 3, 2 NOT BETWEEN 2 AND 2, 2 BETWEEN 3 AND NULL --> [[true, false, false]]
SELECT 1 IN (1, NULL), 2 IN (1, NULL), 2 NOT IN (1, NULL), (1, 'a') IN ((2, 'b'), (1, 'a')) --> [[true, null, null, true]]
SELECT 1 IN UNNEST([1, NULL]), 2 IN UNNEST([1, NULL]), NULL IN UNNEST([1]), 1 IN UNNEST([]), 1 IN UNNEST(NULL) --> [[true, null, null, false, false]]
SELECT DATE '2027-01-04' IN UNNEST(['2027-01-04']), 1.0 IN UNNEST([1, 2]), (1, 2) IN UNNEST([(1, 2)]) --> [[true, true, true]]
SELECT 2 NOT IN (SELECT NULL), 1.0 IN (SELECT 1), (3, 4) IN (SELECT AS STRUCT 1, NULL) --> [[null, true, false]]
SELECT 'a_c' LIKE r'a\_c', 'abc' LIKE r'a\_c', 'ABC' LIKE 'a%', 'é' LIKE '_', 'a' NOT LIKE NULL --> [[true, false, false, true, null]]
SELECT 'ab' LIKE ANY ('x%', 'a%'), 'ab' LIKE ALL ('x%', 'a%'), 'ab' NOT LIKE ALL ('x%', 'y%'), 'ab' LIKE ANY UNNEST(['%b']) --> [[true, false, true, true]]
SELECT 'a' || 'b', 'a' || NULL, 'n' || 1, [1] || [2], b'a' || b'b' --> [["ab", null, "n1", [1, 2], "YWI="]]
-- Conditions
CASE 2 WHEN 1 THEN 'a' WHEN 2 THEN 'b' END --> "b"
CASE NULL WHEN NULL THEN 1 ELSE 2.5 END --> FLOAT64 2.5
CASE WHEN TRUE THEN DATE '2027-01-04' ELSE '2027-01-05' END --> DATE "2027-01-04"
CASE WHEN TRUE THEN 1 ELSE 'a' END --> error: no matching signature for CASE
IF(NULL, 1, 2) --> 2
IF(TRUE, 1, 1 / 0) --> 1.0
IFNULL(NULL, 'a') --> "a"
COALESCE(NULL, 1, 2.5) --> 1.0
SELECT NULLIF(1, 1), NULLIF(1, 2), NULLIF(1, NULL) --> [[null, 1, 1]]
ERROR('it went wrong') --> error: it went wrong
SELECT IF(x > 0, 'fine', ERROR('no')) FROM UNNEST([1, 2]) x --> [["fine"], ["fine"]]
SELECT x FROM UNNEST([1, 0]) x WHERE IF(x > 0, TRUE, ERROR(CONCAT('bad ', x))) --> error: bad 0
SELECT IFERROR(1 / 0, -1), ISERROR(ERROR('x')), ISERROR(NULL), NULLIFERROR(CAST('x' AS INT64)) --> [[-1.0, true, false, null]]
SAFE.SUBSTR('a', 1, -1) --> null
SAFE.ABS(1 / 0) --> error: division by zero
TYPEOF(STRUCT(1 AS a, ['x'] AS b)) --> "STRUCT<a INT64, b ARRAY<STRING>>"
-- A filter that comes first protects what follows it.
SELECT 6 / x FROM UNNEST([0, 2]) x WHERE x != 0 AND 6 / x > 1 --> [[3.0]]
SELECT x != 0 AND 6 / x > 1, x = 0 OR 6 / x > 9, x > NULL AND 6 / (x + 1) > 9 FROM UNNEST([0, 2]) x --> [[false, true, false], [true, false, false]]
SELECT n FROM (SELECT CAST(s AS INT64) AS n FROM UNNEST(['x', '7']) s WHERE REGEXP_CONTAINS(s, r'^\d+$')) WHERE n > 1 --> [[7]]
-- Casts
SELECT CAST(2.5 AS INT64), CAST(-2.5 AS INT64), CAST(NUMERIC '0.5' AS INT64), CAST(TRUE AS INT64), CAST(2 AS BOOL) --> [[3, -3, 1, 1, true]]
CAST(1e19 AS INT64) --> error: out of range
SELECT CAST(s AS INT64) FROM UNNEST([' 12 ', '-0x1f', '+3']) s --> [[12], [-31], [3]]
SELECT SAFE_CAST(s AS INT64) FROM UNNEST(['1.5', '1e3', '1_000', '']) s --> [[null], [null], [null], [null]]
CAST('1.5' AS INT64) --> error: bad INT64 value: 1.5
SELECT SAFE_CAST(s AS BOOL) FROM UNNEST(['TRUE', 'false', 't', '1']) s --> [[true], [false], [null], [null]]
SELECT CAST(s AS FLOAT64) FROM UNNEST(['1e3', '-inf', 'NaN']) s --> [[1000.0], ["-Infinity"], ["NaN"]]
SELECT CAST(x AS STRING) FROM UNNEST([1.0, 0.1, 1e15, 123456789.125, 1e-5, 1 / 3]) x --> [["1"], ["0.1"], ["1e+15"], ["123456789.125"], ["1e-05"], ["0.33333333333333331"]]
SELECT CAST(NUMERIC '100.50' AS STRING), CAST(NUMERIC '100' AS STRING), CAST(NUMERIC '0' AS STRING), CAST(FALSE AS STRING) --> [["100.5", "100", "0", "false"]]
SELECT CAST(x AS NUMERIC), CAST(NUMERIC '0.1' AS FLOAT64), CAST('1e2' AS NUMERIC) FROM UNNEST([1 / 3]) x --> [[0.333333333, 0.1, 100]]
SELECT SAFE_CAST(s AS DATE) FROM UNNEST(['2027-1-4', '2027/01/04', '2027-01-04 10:00:00', 'epoch']) s --> [["2027-01-04"], [null], [null], [null]]
SELECT SAFE_CAST(s AS TIMESTAMP) FROM UNNEST(['2027-01-04', '2027-01-04T01:02:03.5Z', '2027-01-04 01:02:03-08:00', '2027-01-04 01:02']) s --> [["2027-01-04T00:00:00Z"], ["2027-01-04T01:02:03.5Z"], ["2027-01-04T09:02:03Z"], [null]]
SELECT CAST(t AS STRING), CAST(t AS DATE), CAST(t AS TIME), CAST(CAST(t AS DATETIME) AS STRING) FROM (SELECT TIMESTAMP '2027-01-04 23:30:00.5-01' AS t) --> [["2027-01-05 00:30:00.500+00", "2027-01-05", "00:30:00.5", "2027-01-05 00:30:00.500"]]
SELECT CAST('é' AS BYTES), CAST(b'\xc3\xa9' AS STRING), SAFE_CAST(b'\xff' AS STRING) --> [["w6k=", "é", null]]
CAST(STRUCT(1 AS a, '2' AS b) AS STRUCT<b STRING, a INT64>) --> {"b": "1", "a": 2}
CAST(DATE '2027-01-04' AS INT64) --> error: invalid cast from DATE to INT64
CAST(1.5 AS BOOL) --> error: invalid cast
SAFE_CAST(1 / 0 AS STRING) --> error: division by zero
CAST(DATE '2027-01-04' AS STRING FORMAT 'YYYYMMDD, Day "of" MON') --> "20270104, Monday of JAN"
CAST('20270104' AS DATE FORMAT 'yyyymmdd') --> DATE "2027-01-04"
SAFE_CAST('20271304' AS DATE FORMAT 'YYYYMMDD') --> null
CAST('04' AS DATE FORMAT 'DD') --> refused: FORMAT
CAST(12 AS STRING FORMAT '999') --> refused: FORMAT
-- Arrays and structs
[1, 2.5] --> ARRAY<FLOAT64> [1.0, 2.5]
ARRAY<DATE>['2027-01-04'] --> ARRAY<DATE> ["2027-01-04"]
[] --> ARRAY<INT64> []
CAST(NULL AS ARRAY<STRING>) --> []
[1, NULL] --> error: cannot have a NULL element
[[1]] --> error: cannot hold arrays
SELECT a[0], a[OFFSET(1)], a[ORDINAL(1)], a[SAFE_OFFSET(2)], a[SAFE_OFFSET(-1)], a[SAFE_ORDINAL(0)] FROM (SELECT [7, 8] AS a) --> [[7, 8, 7, null, null, null]]
[1][OFFSET(1)] --> error: out of bounds
[1][OFFSET(-1)] --> error: out of bounds
[1][ORDINAL(0)] --> error: out of bounds
[STRUCT(1 AS a, 'x' AS b), (2, 'y')][OFFSET(1)].b --> "y"
STRUCT<a DATE, b FLOAT64>('2027-01-04', 1) --> {"a": "2027-01-04", "b": 1.0}
STRUCT(1, 'a')[OFFSET(1)] --> "a"
STRUCT(1 AS a).b --> error: field b does not exist
WITH(a AS 1, a + 1) --> refused: the WITH expression
'a' COLLATE 'und:ci' --> refused: COLLATE
