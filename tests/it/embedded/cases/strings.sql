SELECT CONCAT('a', 'b', 'c'), CONCAT('a', NULL), CONCAT('n', 1, 2.5, DATE '2027-01-04') --> [["abc", null, "n12.52027-01-04"]]
SELECT LENGTH('né'), CHAR_LENGTH('né'), CHARACTER_LENGTH(''), BYTE_LENGTH('né'), OCTET_LENGTH('né'), LENGTH(b'ab') --> [[2, 2, 0, 3, 3, 2]]
SELECT LOWER('ÀB'), UPPER('ab'), UPPER('straße'), LOWER('ΟΔΟΣ') --> [["àb", "AB", "STRASSE", "οδος"]]
SELECT INITCAP('hello wORLD-of sql'), INITCAP('a-b c', ' ') --> [["Hello World-Of Sql", "A-b C"]]
SELECT TRIM(' \ta b\n\u00a0'), LTRIM('\n a '), RTRIM(' a \t'), TRIM('xyaxy', 'yx'), LTRIM('00a0', '0'), RTRIM('0a00', '0') --> [["a b", "a ", " a", "a", "a0", "0a"]]
SELECT SUBSTR('apple', 0, 2), SUBSTR('apple', 2), SUBSTRING('apple', -3, 2), SUBSTR('apple', -9, 2), SUBSTR('apple', 9), SUBSTR('ñandú', 5, 9) --> [["ap", "pple", "pl", "ap", "", "ú"]]
SUBSTR('a', 1, -1) --> error: negative
SELECT TO_HEX(SUBSTR(b'abc', 2, 1)), TO_HEX(SUBSTR(b'abc', -1, 1)) --> [["62", "63"]]
SELECT LEFT('apple', 2), RIGHT('apple', 2), RIGHT('apple', 0), RIGHT('ab', 9) --> [["ap", "le", "", "ab"]]
LEFT('apple', -1) --> error: negative
SELECT LPAD('7', 3, '0'), LPAD('apple', 2), RPAD('a', 4, 'xy'), RPAD('a', 2) --> [["007", "ap", "axyx", "a "]]
LPAD('a', 3, '') --> error: empty
SELECT REPEAT('ab', 2), REPLACE('aXa', 'a', 'b'), REPLACE('ab', '', 'x'), REVERSE('ae\u0301') --> [["abab", "bXb", "ab", "\u0301ea"]]
REPEAT('a', -1) --> error: negative
REPEAT('ab', 1000000) --> error: 1 MiB
TRANSLATE('abcd', 'abc', 'xy') --> "xyd"
TRANSLATE('a', 'aa', 'xy') --> error: duplicate
SELECT STARTS_WITH('apple', 'ap'), ENDS_WITH('apple', 'AP'), STRPOS('éa', 'a'), STRPOS('a', 'x') --> [[true, false, 2, 0]]
SELECT INSTR('banana', 'an'), INSTR('banana', 'an', 3), INSTR('banana', 'ana', 1, 2), INSTR('banana', 'an', -1), INSTR('banana', 'an', -1, 2) --> [[2, 4, 4, 4, 2]]
SELECT SPLIT('a,,b'), SPLIT('a--b', '--'), SPLIT('', ','), SPLIT('ab', ''), SPLIT('', ''), SPLIT('a', NULL) IS NULL --> [[["a", "", "b"], ["a", "b"], [""], ["a", "b"], [""], true]]
SELECT ASCII('ab'), ASCII(''), UNICODE('é'), UNICODE(''), CHR(233) --> [[97, 0, 233, 0, "é"]]
CHR(55296) --> error: invalid code point
SELECT TO_CODE_POINTS('aé'), TO_CODE_POINTS(b'\xff'), CODE_POINTS_TO_STRING([97, 233]), CODE_POINTS_TO_STRING([97, NULL]), CODE_POINTS_TO_BYTES([1, 255]) --> [[[97, 233], [255], "aé", null, "Af8="]]
SELECT NORMALIZE('e\u0301'), REGEXP_REPLACE(NORMALIZE('Crème', NFD), r'\pM', ''), NORMALIZE_AND_CASEFOLD('Straße ﬁ', NFKC) --> [["é", "Creme", "strasse fi"]]
SELECT CONTAINS_SUBSTR('The Blue House', 'blue h'), CONTAINS_SUBSTR('a', 'b'), CONTAINS_SUBSTR(CAST(NULL AS STRING), 'b') --> [[true, false, null]]
SELECT EDIT_DISTANCE('kitten', 'sitting'), EDIT_DISTANCE('é', 'e'), EDIT_DISTANCE('kitten', 'sitting', max_distance => 2) --> [[3, 1, 2]]
SELECT TO_HEX(b'\x0a\xff'), FROM_HEX('aff'), TO_BASE64(b'\xfb\xff'), FROM_BASE64('-_8'), SAFE_CONVERT_BYTES_TO_STRING(b'a\xff') --> [["0aff", "Cv8=", "+/8=", "+/8=", "a\ufffd"]]
SELECT TO_HEX(MD5('abc')), TO_HEX(SHA1(b'abc')) --> [["900150983cd24fb0d6963f7d28e17f72", "a9993e364706816aba3e25717850c26c9cd0d89d"]]
TO_HEX(SHA256('abc')) --> "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
LEFT(TO_HEX(SHA512('abc')), 32) --> "ddaf35a193617abacc417349ae204131"
MD5('abc') --> BYTES "kAFQmDzST7DWlj99KOF/cg=="
FARM_FINGERPRINT('') --> -7286425919675154353
REGEXP_CONTAINS(GENERATE_UUID(), r'^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}$') --> true
SELECT NET.HOST('https://me@Shop.example:8080/a?b'), NET.HOST('shop.example/a'), NET.HOST('//[::1]:80'), NET.HOST('') --> [["Shop.example", "shop.example", "[::1]", null]]
-- Regular expressions
SELECT REGEXP_CONTAINS('abc', 'b'), REGEXP_CONTAINS('abc', '^b'), REGEXP_CONTAINS('A', '(?i)a'), REGEXP_CONTAINS('٣', r'\d') --> [[true, false, true, false]]
REGEXP_CONTAINS('a', '(') --> error: missing )
SELECT REGEXP_EXTRACT('a12b', r'\d+'), REGEXP_EXTRACT('k=v', r'=(\w)'), REGEXP_EXTRACT('a', 'x'), REGEXP_EXTRACT('a', '(x)?a'), REGEXP_EXTRACT('a(b', r'(?:a)[(](.)') --> [["12", "v", null, null, "b"]]
SELECT REGEXP_SUBSTR('a1b2c3', r'\d', 3), REGEXP_EXTRACT('a1b2c3', r'\d', 1, 3), REGEXP_EXTRACT('a1', r'\d', 1, 2), REGEXP_EXTRACT('a', 'x*', 5) --> [["2", "3", null, null]]
SELECT REGEXP_EXTRACT('k=v', p) FROM UNNEST(['(.)=', '=.']) p --> [["k"], ["=v"]]
REGEXP_EXTRACT('ab', '(a)(b)') --> error: more than one capturing group
SELECT REGEXP_EXTRACT_ALL('a1b22', r'\d+'), REGEXP_EXTRACT_ALL('a=1,b=2', r'(\w)='), REGEXP_EXTRACT_ALL('a', 'x'), REGEXP_EXTRACT_ALL('a,b', '[^,]*') --> [[["1", "22"], ["a", "b"], [], ["a", "", "b"]]]
SELECT REGEXP_REPLACE('banana', 'an', '-'), REGEXP_REPLACE('ab', '(a)(b)', r'\2\1\0'), REGEXP_REPLACE('a', 'a', '$1') --> [["b--a", "baab", "$1"]]
-- FORMAT
FORMAT('%d|%5d|%-5d|%05d|%+d|%x|%#X|%o|%%', 1, 2, 3, -4, 5, 255, 255, 8) --> "1|    2|3    |-0004|+5|ff|0XFF|10|%"
FORMAT("%'d|%'.2f|%.3e|%g|%g|%8.3f|%*d", 1234567, 1234.5, 1234.5, 0.00001, 100.0, NUMERIC '1.0005', 3, 7) --> "1,234,567|1,234.50|1.234e+03|1e-05|100|   1.001|  7"
FORMAT('%s|%3s|%.2s', 'a', 'é', 'apple') --> "a|  é|ap"
FORMAT('%t|%t|%t|%t|%t', 1.0, DATE '2027-01-04', ['a', 'b'], (1, NULL), NULL) --> "1.0|2027-01-04|[a, b]|(1, NULL)|NULL"
FORMAT('%T|%T|%T|%T|%T', 'a"b', DATE '2027-01-04', b'\x01a', STRUCT(NUMERIC '1.5'), TIMESTAMP '2027-01-04') --> "'a\"b'|DATE \"2027-01-04\"|b\"\\x01a\"|STRUCT(NUMERIC \"1.5\")|TIMESTAMP \"2027-01-04 00:00:00+00\""
FORMAT('%s', CAST(NULL AS STRING)) --> null
FORMAT('%s', 1) --> error: does not take
FORMAT('%d %d', 1) --> error: too few
-- Arrays
SELECT ARRAY_LENGTH([1, 2]), ARRAY_LENGTH([]), ARRAY_LENGTH(CAST(NULL AS ARRAY<INT64>)), ARRAY_REVERSE([1, 2]), ARRAY_FIRST([1, 2]), ARRAY_LAST([1, 2]) --> [[2, 0, null, [2, 1], 1, 2]]
ARRAY_FIRST([]) --> error: empty array
SELECT ARRAY_CONCAT([1], [], [2, 3]), ARRAY_CONCAT([1], NULL) IS NULL --> [[[1, 2, 3], true]]
SELECT ARRAY_SLICE([1, 2, 3, 4], 1, 2), ARRAY_SLICE([1, 2, 3, 4], -2, 9), ARRAY_SLICE([1, 2], 1, 0) --> [[[2, 3], [3, 4], []]]
SELECT ARRAY_TO_STRING(['a', NULL, 'b'], '-'), ARRAY_TO_STRING(['a', NULL], '-', '?'), ARRAY_TO_STRING([], '-') --> [["a-b", "a-?", ""]]
SELECT GENERATE_ARRAY(1, 3), GENERATE_ARRAY(3, 1), GENERATE_ARRAY(9, 0, -4), GENERATE_ARRAY(0, 1, 0.5) --> [[[1, 2, 3], [], [9, 5, 1], [0.0, 0.5, 1.0]]]
GENERATE_ARRAY(1, 2, 0) --> error: cannot be 0
GENERATE_ARRAY(1, 1000000000000) --> error: too many elements
ARRAY(SELECT x * 2 FROM UNNEST([3, 1, 2]) x WHERE x > 1) --> [6, 4]
ARRAY(SELECT DISTINCT x FROM UNNEST([3, 1, 3, 2, 1]) x) --> [3, 1, 2]
ARRAY(SELECT AS STRUCT x, at_ FROM UNNEST(['a', 'b']) x WITH OFFSET at_ ORDER BY x DESC LIMIT 1) --> [{"x": "b", "at_": 1}]
ARRAY(SELECT 1 FROM UNNEST([1]) WHERE FALSE) IS NULL --> false
-- Each range of lengths has its own branch in FarmHash.
ARRAY(SELECT FARM_FINGERPRINT(LEFT(REPEAT('dagdeck é ', 200), n)) FROM UNNEST([1, 3, 7, 12, 20, 40, 64, 65, 200, 1000]) n) --> [4470636696479570465, 738106078287937103, -2999911551897553797, 8348698306190467206, 7891223832593484621, -3957504797831471530, 6484705843531693261, 8227757788934548251, -5984482569748310640, -2838897274098182327]
