TO_JSON_STRING(JSON '{"b": 1.50, "a": [1e2, "é"], "b": 2}') --> "{\"a\":[100.0,\"é\"],\"b\":1.5}"
PARSE_JSON('{"a": null}') --> JSON {"a": null}
PARSE_JSON('{a: 1}') --> error: invalid JSON
SAFE.PARSE_JSON('[1,') --> null
PARSE_JSON('0.12345678901234567890123') --> error: loss of precision
PARSE_JSON('0.12345678901234567890123', wide_number_mode => 'round') --> 0.12345678901234568
SELECT j.a.b, j['a'].c[1], j.a.c[9], j.missing FROM (SELECT JSON '{"a": {"b": "x", "c": [1, 2]}}' AS j) --> [["x", 2, null, null]]
JSON '1' = JSON '1' --> error: no matching signature
SELECT JSON_VALUE(s, '$.a'), JSON_VALUE(s, '$.b[1]'), JSON_VALUE(s, '$.b'), JSON_VALUE(s, '$.n'), JSON_VALUE(s, '$."x.y"'), JSON_EXTRACT_SCALAR(s, "$['x.y']")
FROM (SELECT '{"a": "q\\"r", "b": [1, 2.50], "n": null, "x.y": true}' AS s) --> [["q\"r", "2.50", null, null, "true", "true"]]
SELECT JSON_VALUE('not json', '$.a'), JSON_VALUE("{'a': 'b'}", '$.a'), JSON_VALUE('"a"'), JSON_VALUE(JSON '{"a": 1}', '$.a') --> [[null, "b", "a", "1"]]
SELECT JSON_QUERY('{"a": {"z": 1, "b": "c"}}', '$.a'), JSON_EXTRACT('{"a": "b"}', '$.a'), JSON_QUERY('{"a": null}', '$.a'), JSON_QUERY(JSON '{"a": null}', '$.a') IS NULL --> [["{\"z\":1,\"b\":\"c\"}", "\"b\"", null, false]]
JSON_QUERY('{}', 'a') --> error: invalid JSONPath
JSON_QUERY(JSON '{}', 'lax $.a') --> refused: lax
SELECT JSON_QUERY_ARRAY('[1, "a", {"b": 2}]'), JSON_EXTRACT_ARRAY('{"a": []}', '$.a'), JSON_QUERY_ARRAY('{}') IS NULL --> [[["1", "\"a\"", "{\"b\":2}"], [], true]]
JSON_QUERY_ARRAY(JSON '{"a": ["x", {"b": 2}]}', '$.a') --> ARRAY<JSON> ["x", {"b": 2}]
SELECT JSON_VALUE_ARRAY('[1, "a"]'), JSON_EXTRACT_STRING_ARRAY('{"a": ["b"]}', '$.a'), JSON_VALUE_ARRAY('[1, {}]') IS NULL --> [[["1", "a"], ["b"], true]]
SELECT JSON_TYPE(JSON '[]'), JSON_TYPE(JSON 'null'), JSON_KEYS(JSON '{"b": {"c": 1}, "a": [{"d": 1}]}'), JSON_KEYS(JSON '{"b": {"c": 1}}', 1) --> [["array", "null", ["a", "b", "b.c"], ["b"]]]
SELECT STRING(JSON '"a"'), BOOL(JSON 'true'), INT64(JSON '10.0'), FLOAT64(JSON '1.5'), SAFE.INT64(JSON '"1"'), SAFE.INT64(JSON '1.5') --> [["a", true, 10, 1.5, null, null]]
STRING(JSON '1') --> error: cannot be read as string
SELECT LAX_STRING(JSON '1.5'), LAX_BOOL(JSON '"TRUE"'), LAX_BOOL(JSON '0'), LAX_INT64(JSON '"2.5"'), LAX_INT64(JSON '[]'), LAX_FLOAT64(JSON '"1e2"') --> [["1.5", true, false, 3, null, 100.0]]
TO_JSON_STRING(STRUCT(1.0 AS f, 9007199254740993 AS big, NUMERIC '1.5' AS n, b'a' AS b, TIMESTAMP '2027-01-04 01:02:03.5' AS t, CAST(NULL AS STRING) AS s, [DATE '2027-01-04'] AS d))
--> "{\"f\":1,\"big\":\"9007199254740993\",\"n\":\"1.5\",\"b\":\"YQ==\",\"t\":\"2027-01-04T01:02:03.500Z\",\"s\":null,\"d\":[\"2027-01-04\"]}"
SELECT TO_JSON_STRING(t), TO_JSON_STRING(NULL), TO_JSON_STRING([1], TRUE) FROM (SELECT 1 AS b, 'x' AS a) t --> [["{\"b\":1,\"a\":\"x\"}", "null", "[\n  1\n]"]]
TO_JSON(STRUCT(9007199254740993 AS b, NUMERIC '1.5' AS a)) --> JSON {"a": 1.5, "b": 9007199254740993}
SELECT JSON_ARRAY(1, 'a', NULL, [TRUE]), JSON_OBJECT('a', 1, 'b', JSON '[]'), JSON_OBJECT(['k'], [2]) --> [[[1, "a", null, [true]], {"a": 1, "b": []}, {"k": 2}]]
JSON_SET(JSON '{}', '$.a', 1) --> refused: the function JSON_SET
