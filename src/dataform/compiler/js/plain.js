// Defines the action of a SQLX file that ../plain.rs has written as data, just as the file's own script would.

/** @param {PlainStatement[]} statements */
const contextable = (statements) => (/** @type {any} */ context) =>
  statements.map((parts) => {
    let sql = "";
    for (const part of parts) sql += typeof part === "string" ? part : context[part[0]](...part[1]);
    return sql;
  });

/** @param {[string, Config, PlainStatement[], PlainStatement[], PlainStatement[]]} file */
export default function (file) {
  const { 0: name, 1: config, 2: body, 3: before, 4: after } = file;
  Reflect.get(globalThis, "dataform").sqlxAction({
    sqlxConfig: { name, type: "operations", ...config },
    sqlStatementCount: body.length,
    sqlContextable: contextable(body),
    preOperationsContextable: before.length > 0 ? contextable(before) : undefined,
    postOperationsContextable: after.length > 0 ? contextable(after) : undefined,
    inputContextables: [],
  });
}
