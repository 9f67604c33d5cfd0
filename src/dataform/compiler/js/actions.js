// The objects that `publish`, `operate`, `assert`, `declare` and `test` return, and the `ctx` of their queries.
// Each keeps only its SQL, which may be a function; its config goes straight to the host.

/** @param {Host} host @param {NodeApi} node @returns {ActionsApi} */
export default function (host, node) {
  /** @type {Action[]} By id. */
  const everyAction = [];
  const lists = { actions: /** @type {Action[]} */ ([]), tests: /** @type {Action[]} */ ([]) };

  /** @param {Sql | undefined} sql @param {object} context */
  const apply = (sql, context) => (typeof sql === "function" ? sql(context) : sql);
  /** @param {Sql[]} all @param {object} context */
  const applyAll = (all, context) => (all.length ? [all].flat().flatMap((sql) => apply(sql, context)) : all);
  /** @param {unknown[]} parts */
  const reference = (parts) => (parts.length === 1 ? parts[0] : parts);

  const refuseChange = () => host.unsupported("a way to change an action through `proto`");
  const refuseKeys = () => host.unsupported("a way to list the keys of `proto`");
  const NO_CHANGES = { set: refuseChange, deleteProperty: refuseChange, defineProperty: refuseChange };

  /** @param {any} value @returns {any} */
  function readOnly(value) {
    if (typeof value !== "object" || value === null) return value;
    return new Proxy(value, { ...NO_CHANGES, get: (object, key) => readOnly(object[key]) });
  }

  /** @type {ProxyHandler<{id: number, scratch: Record<string | symbol, unknown>}>} */
  const PROTO = {
    ...NO_CHANGES,
    get({ id, scratch }, key) {
      if (key in scratch || typeof key === "symbol") return scratch[key];
      const known = JSON.parse(host.describe(id));
      const ofAnotherKind = ["type", "name", "queries", "preOps", "postOps", "hasOutput", "parentAction"];
      if (!(key in known) && !ofAnotherKind.includes(key)) host.unsupported(`\`proto.${key}\``);
      return readOnly(known[key]);
    },
    set({ scratch }, key, value) {
      if (!Object.hasOwn(scratch, key)) host.unsupported(`a way to set \`proto.${String(key)}\``);
      return Reflect.set(scratch, key, value);
    },
    has: refuseKeys,
    ownKeys: refuseKeys,
    getOwnPropertyDescriptor: refuseKeys,
  };

  class Action {
    /** @type {object | undefined} */
    #proto;

    /** @param {number} id */
    constructor(id) {
      this.id = id;
      everyAction[id] = this;
    }

    /** @returns {any} */
    get proto() {
      // Dataform overwrites these lists when it renders the SQL, so until then a package may put anything in them.
      const scratch =
        this instanceof Table ? { preOps: [], postOps: [] } : this instanceof Operation ? { queries: [] } : {};
      this.#proto ??= new Proxy({ id: this.id, scratch }, PROTO);
      return this.#proto;
    }
    set proto(_) {
      refuseChange();
    }
    get session() {
      return Reflect.get(globalThis, "dataform");
    }
    getTarget() {
      return JSON.parse(host.describe(this.id)).target;
    }
    getFileName() {
      return this.proto.fileName;
    }
    /** @param {Config} config */
    config(config) {
      return configure(this, { ...config, name: undefined }, true);
    }
    disabled(disabled = true) {
      return configure(this, { disabled }, true);
    }
  }
  node.lacks(Action.prototype, "action.", "compile jitCode unverifiedConfig configPath includeAssertionsForDependency");
  node.lacks(Action.prototype, "action.", "uniqueKeyAssertions rowConditionsAssertion applySessionToTarget");
  node.lacks(Action.prototype, "action.", "dependOnDependencyAssertions setParentAction setFilename contextableInputs");
  node.lacks(Action.prototype, "action.", "verifyConfig finalizeTarget generateInlineAssertions validateTarget");
  node.lacks(Action.prototype, "action.", "compileAot compileJit contextifyOps mapOnSchemaChange datasetToTest");
  node.pins(Action.prototype, "action.", "getTarget getFileName");

  class Table extends Action {
    /** @type {Sql | undefined} */ contextableQuery;
    /** @type {Sql | undefined} */ contextableWhere;
    /** @type {Sql[]} */ contextablePreOps = [];
    /** @type {Sql[]} */ contextablePostOps = [];

    /** @param {Sql} sql */
    query(sql) {
      this.contextableQuery = sql;
      return this;
    }
    /** @param {Sql} sql */
    where(sql) {
      this.contextableWhere = sql;
      return this;
    }
    /** @param {Sql} sql */
    preOps(sql) {
      this.contextablePreOps.push(sql);
      return this;
    }
    /** @param {Sql} sql */
    postOps(sql) {
      this.contextablePostOps.push(sql);
      return this;
    }
    protected(isProtected = true) {
      return configure(this, { protected: isProtected }, true);
    }
  }
  class View extends Table {}
  class IncrementalTable extends Table {}

  class Operation extends Action {
    /** @type {Sql | undefined} */ contextableQueries;

    /** @param {Sql} sql */
    queries(sql) {
      this.contextableQueries = sql;
      return this;
    }
    getHasOutput() {
      return this.proto.hasOutput;
    }
  }

  node.pins(Operation.prototype, "operation.", "getHasOutput");

  class Assertion extends Action {
    /** @type {Sql | undefined} */ contextableQuery;

    /** @param {Sql} sql */
    query(sql) {
      this.contextableQuery = sql;
      return this;
    }
  }
  node.lacks(Assertion.prototype, "assertion.", "getParentAction");

  class Declaration extends Action {}

  class Notebook extends Action {
    /** @type {Sql | undefined} */ contents;
  }

  class Test extends Action {
    /** @type {Sql | undefined} */ contextableQuery;
    /** @type {unknown[]} */ inputNames = [];
    /** @type {Sql[]} */ inputs = [];

    /** @param {unknown} name @param {Sql} sql */
    input(name, sql) {
      this.inputNames.push(name);
      this.inputs.push(sql);
      return this;
    }
    /** @param {Sql} sql */
    expect(sql) {
      this.contextableQuery = sql;
      return this;
    }
  }

  /** Gives a class a chained method for each of these keys of its config. @param {Function} kind @param {string} keys */
  function chain(kind, keys) {
    for (const key of keys.split(" ")) {
      const method = key === "dependOnDependencyAssertions" ? "setDependOnDependencyAssertions" : key;
      /** @this {Action} @param {unknown} value */
      kind.prototype[method] = function (value) {
        return configure(this, { [key]: value }, true);
      };
    }
  }
  chain(Action, "tags dependencies description schema database hermetic");
  chain(Table, "type columns assertions bigquery uniqueKey materialized dependOnDependencyAssertions");
  chain(Operation, "columns hasOutput dependOnDependencyAssertions");
  chain(Declaration, "columns");
  chain(Test, "dataset");

  /** @type {Record<string, typeof Action>} */
  const CLASSES = {
    table: Table,
    view: View,
    incremental: IncrementalTable,
    operations: Operation,
    assertion: Assertion,
    declaration: Declaration,
    notebook: Notebook,
    test: Test,
  };

  /** @template {Action} T @param {T} action @param {Config} config @param {boolean} isChained */
  function configure(action, config, isChained) {
    for (const id of host.configure(action.id, config, isChained)) {
      lists.actions.push(new Assertion(id).query(() => host.built_in(id)));
    }
    if (action instanceof Table) {
      const kind = isChained ? CLASSES[config.type] : undefined;
      if (kind === Table || kind?.prototype instanceof Table) Object.setPrototypeOf(action, kind.prototype);
      if (config.preOperations) action.preOps(config.preOperations);
      if (config.postOperations) action.postOps(config.postOperations);
    }
    return action;
  }

  /** @param {string} type @param {Config} config @param {boolean} isScripted Whether a `.js` file asks for it. */
  function define(type, config, isScripted) {
    const id = host.create(type, isScripted);
    const action = configure(new (Object.hasOwn(CLASSES, type) ? CLASSES[type] : Table)(id), config, false);
    (action instanceof Test ? lists.tests : lists.actions).push(action);
    return action;
  }

  class Context {
    /** @param {Action} action @param {boolean} isIncremental */
    constructor(action, isIncremental = false) {
      this.action = action;
      this.isIncremental = isIncremental;
    }
    get operation() {
      return this.action instanceof Operation ? this.action : undefined;
    }
    get assertion() {
      return this.action instanceof Assertion ? this.action : undefined;
    }
    self() {
      return host.own(this.action.id, "self");
    }
    name() {
      return host.own(this.action.id, "name");
    }
    schema() {
      return host.own(this.action.id, "schema");
    }
    database() {
      return host.own(this.action.id, "database");
    }
    /** @param {unknown[]} parts */
    ref(...parts) {
      return host.resolve(this.action.id, reference(parts));
    }
    /** @param {unknown[]} parts */
    resolve(...parts) {
      return host.resolve(undefined, reference(parts));
    }
    /** @param {unknown} condition @param {unknown} then @param {unknown} otherwise */
    when(condition, then, otherwise = "") {
      return condition ? then : otherwise;
    }
    /** @param {Sql} sql */
    apply(sql) {
      return apply(sql, this);
    }
  }

  class TableContext extends Context {
    get table() {
      return this.action.constructor === Table ? this.action : undefined;
    }
    get view() {
      return this.action instanceof View ? this.action : undefined;
    }
    get incrementalTable() {
      return this.action instanceof IncrementalTable ? this.action : undefined;
    }
    incremental() {
      return this.isIncremental;
    }
  }

  /** Renders a table with a test's inputs in place of the tables that it reads. */
  class TestContext extends TableContext {
    /** @param {Table} table @param {Test} test @param {boolean} needsEveryInput */
    constructor(table, test, needsEveryInput) {
      super(table);
      this.test = test;
      this.needsEveryInput = needsEveryInput;
      // An input named after an incremental table is its rows so far.
      this.soFar = table instanceof IncrementalTable ? this.input(table.getTarget()) : undefined;
      this.isIncremental = this.soFar !== undefined;
    }
    /** @param {unknown} name */
    input(name) {
      const index = host.input(name, this.test.inputNames);
      return index === undefined ? undefined : `(${apply(this.test.inputs[index], {})})`;
    }
    /** @param {unknown[]} parts */
    resolve(...parts) {
      const input = this.input(reference(parts));
      if (input === undefined && this.needsEveryInput) {
        host.refuse(`this unit test has no input for ${JSON.stringify(reference(parts))}, which its table reads`);
      }
      return input ?? super.resolve(...parts);
    }
    /** @param {unknown[]} parts */
    ref(...parts) {
      return this.resolve(...parts);
    }
    self() {
      return this.soFar ?? (this.needsEveryInput ? "" : super.self());
    }
    name() {
      return "";
    }
    schema() {
      return "";
    }
    database() {
      return "";
    }
  }

  // A query can call these methods of its action through `ctx`, except under test.
  for (const method of "dependencies tags hasOutput config type where preOps postOps disabled bigquery".split(" ")) {
    /** @this {Context} @param {unknown[]} values */
    const call = function (...values) {
      if (!(this instanceof TestContext)) Reflect.get(this.action, method).apply(this.action, values);
      return "";
    };
    Reflect.set(Context.prototype, method, call);
  }

  /** @param {Table} table */
  function renderTable(table) {
    const full = new TableContext(table);
    /** @type {Record<string, unknown>} */
    const parts = { query: apply(table.contextableQuery, full) };
    if (table instanceof IncrementalTable) {
      const incremental = new TableContext(table, true);
      parts.incrementalQuery = apply(table.contextableQuery, incremental);
      parts.incrementalPreOps = applyAll(table.contextablePreOps, incremental);
      parts.incrementalPostOps = applyAll(table.contextablePostOps, incremental);
    }
    if (table.contextableWhere) parts.where = apply(table.contextableWhere, full);
    if (table.contextablePreOps.length) parts.preOps = applyAll(table.contextablePreOps, full);
    if (table.contextablePostOps.length) parts.postOps = applyAll(table.contextablePostOps, full);
    return parts;
  }

  /** @param {Test} test */
  function renderTest(test) {
    const table = everyAction[host.tested(test.id) ?? -1];
    if (!(table instanceof Table)) return {};
    const context = new TestContext(table, test, true);
    const query = apply(table.contextableQuery, context);
    const filter = context.isIncremental && apply(table.contextableWhere, context);
    return {
      query: filter ? `SELECT * FROM (${query}\n) WHERE ${filter}\n` : query,
      expected: apply(test.contextableQuery, {}),
      preOps: applyAll(table.contextablePreOps, new TestContext(table, test, false)),
    };
  }

  /** An action's SQL, by part. @param {Action} action */
  function render(action) {
    if (action instanceof Table) return renderTable(action);
    if (action instanceof Assertion) return { query: apply(action.contextableQuery, new Context(action)) };
    if (action instanceof Operation) return { queries: apply(action.contextableQueries, new Context(action)) };
    if (action instanceof Notebook) return { notebookContents: action.contents };
    return action instanceof Test ? renderTest(action) : {};
  }

  return { lists, define, render, reference };
}
