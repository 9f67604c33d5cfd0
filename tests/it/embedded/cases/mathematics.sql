SELECT ABS(-2), ABS(-2.5), SIGN(-7), SIGN(0.5), SIGN(NUMERIC '0') --> [[2, 2.5, -1, 1.0, 0]]
ABS(-9223372036854775808) --> error: verflow
SELECT ROUND(2.5), ROUND(-2.5), ROUND(7), ROUND(1234.5, -2), ROUND(0.125, 2), ROUND(1.45, 1) --> [[3.0, -3.0, 7.0, 1200.0, 0.13, 1.4]]
SELECT ROUND(NUMERIC '1.45', 1), ROUND(NUMERIC '-2.5'), ROUND(NUMERIC '2.25', 1, 'ROUND_HALF_EVEN'), ROUND(NUMERIC '150', -2) --> [[1.5, -3, 2.2, 200]]
ROUND(8133515071.62973, 7) --> 8133515071.62973
SELECT TRUNC(-2.7), TRUNC(1.239, 2), TRUNC(1299.0, -2), TRUNC(NUMERIC '1.239', 2) --> [[-2.0, 1.23, 1200.0, 1.23]]
SELECT CEIL(2.1), CEILING(-2.1), FLOOR(-2.1), FLOOR(7), FLOOR(NUMERIC '2.9') --> [[3.0, -2.0, -3.0, 7.0, 2]]
SELECT DIV(7, 2), DIV(-7, 2), MOD(-7, 2), MOD(7, -2), DIV(NUMERIC '7.5', 2), MOD(NUMERIC '7.5', 2) --> [[3, -3, -1, 1, 3, 1.5]]
DIV(1, 0) --> error: division by zero
MOD(1, 0) --> error: division by zero
MOD(1.5, CAST(1 AS FLOAT64)) --> error: no matching signature
SELECT SAFE_DIVIDE(1, 0), SAFE_DIVIDE(1, 4), SAFE_DIVIDE(1e308, 0.1), SAFE_DIVIDE(NUMERIC '1', 8), SAFE_DIVIDE(NUMERIC '1', 0) --> [[null, 0.25, null, 0.125, null]]
SELECT SAFE_ADD(9223372036854775807, 1), SAFE_ADD(1, 2), SAFE_SUBTRACT(-9223372036854775808, 1), SAFE_SUBTRACT(1.5, 1) --> [[null, 3, null, 0.5]]
SELECT SAFE_MULTIPLY(1e308, 10), SAFE_MULTIPLY(NUMERIC '1e28', 10), SAFE_MULTIPLY(3, 4), SAFE_NEGATE(-9223372036854775808), SAFE_NEGATE(2) --> [[null, null, 12, null, -2]]
SELECT IEEE_DIVIDE(1, 0), IEEE_DIVIDE(-1, 0), IS_NAN(IEEE_DIVIDE(0, 0)), IS_INF(IEEE_DIVIDE(1, 0)), IS_INF(1) --> [["Infinity", "-Infinity", true, true, false]]
SELECT SQRT(16), CBRT(8), POW(2, 10), POWER(4, 0.5), EXP(0), LN(1), LOG(1), LOG(8, 2), LOG10(1000) --> [[4.0, 2.0, 1024.0, 2.0, 1.0, 0.0, 0.0, 3.0, 3.0]]
SQRT(-1) --> error: negative
LN(0) --> error: must be positive
LOG(2, 1) --> error: LOG
LOG(1, IEEE_DIVIDE(1, 0)) --> "NaN"
POW(-8, 0.5) --> error: POW
POW(0, -1) --> error: POW
EXP(1000) --> error: overflow
SAFE.LN(-1) --> null
SQRT(NUMERIC '2') --> refused: SQRT(NUMERIC)
SELECT SIN(0), COS(0), TAN(0), ASIN(1), ACOS(-1), ATAN(1), ATAN2(0, -1), TANH(0) --> [[0.0, 1.0, 0.0, 1.5707963267948966, 3.141592653589793, 0.7853981633974483, 3.141592653589793, 0.0]]
ACOS(2) --> error: ACOS
SELECT GREATEST(1, 2.5), LEAST('b', 'a'), GREATEST(1, NULL), LEAST(1, NULL), LEAST(1, IEEE_DIVIDE(0, 0)) --> [[2.5, "a", null, null, "NaN"]]
LEAST(DATE '2027-01-04', '2026-01-01') --> DATE "2026-01-01"
SELECT RANGE_BUCKET(20, [0, 10, 20, 30]), RANGE_BUCKET(-1, [0]), RANGE_BUCKET(NULL, [0]) --> [[3, 0, null]]
RANGE_BUCKET(1, [2, 1]) --> error: in order
BIT_COUNT(-1) --> 64
SELECT COUNT(DISTINCT r), LOGICAL_AND(r BETWEEN 0 AND 1) FROM (SELECT RAND() AS r FROM UNNEST([1, 2, 3])) --> [[3, true]]
-- An argument that its translation needs twice is still worked out once.
SELECT COUNTIF(NULLIF(CAST(RAND() AS INT64), 0) = 0) FROM UNNEST(GENERATE_ARRAY(1, 200)) --> [[0]]
ST_GEOGPOINT(1, 2) --> refused: the function ST_GEOGPOINT
HLL_COUNT.INIT(1) --> refused: the function HLL_COUNT.INIT
-- DuckDB's own functions are not BigQuery's.
read_text('/etc/hostname') --> refused: the function READ_TEXT
dagdeck('upper', 'a') --> refused: the function DAGDECK
