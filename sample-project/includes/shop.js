const REGIONS = {
  EMEA: ["DE", "FR", "GB"],
  AMER: ["CA", "US"],
};

/** The sales region of a column of country codes. */
function region(country) {
  const cases = Object.entries(REGIONS).map(
    ([name, codes]) => `WHEN ${country} IN (${codes.map((code) => `'${code}'`).join(", ")}) THEN '${name}'`,
  );
  return `CASE ${cases.join(" ")} ELSE 'OTHER' END`;
}

/** An amount of cents as euros. */
function euros(cents) {
  return `ROUND(${cents} / 100, 2)`;
}

module.exports = { region, euros };
