// The global `dataform` object and the global functions that define actions. Returns what the compiler itself calls.

/**
 * @param {Host} host @param {NodeApi} node @param {ActionsApi} actions @param {Config} settings @param {string} version
 */
export default function (host, node, actions, settings, version) {
  const { lists, define } = actions;
  const TABLES = ["table", "view", "incremental"];

  // As in Dataform, a setting that is left out reads as empty text.
  const unset = { disableAssertions: { value: false, writable: true } };
  const targets = "defaultDatabase defaultSchema defaultLocation assertionSchema databaseSuffix schemaSuffix";
  for (const key of `${targets} tablePrefix builtinAssertionNamePrefix defaultReservation`.split(" ")) {
    Reflect.set(unset, key, { value: "", writable: true });
  }
  Object.setPrototypeOf(settings, Object.create(Object.prototype, unset));
  settings.vars ??= {};
  const projectConfig = new Proxy(settings, {
    set(object, key, value) {
      if (key !== "vars" && typeof value !== "function") host.set(String(key), value);
      return Reflect.set(object, key, value);
    },
    deleteProperty(object, key) {
      host.set(String(key), undefined);
      return Reflect.deleteProperty(object, key);
    },
    defineProperty: () => host.unsupported("a way to define a property of `dataform.projectConfig`"),
  });

  /** @param {any} action @param {unknown} sql */
  function withSql(action, sql) {
    if (sql === undefined) return action;
    return action.queries?.(sql) ?? action.query?.(sql) ?? Object.assign(action, { contents: sql });
  }

  /** Defines an action from a name and either its config or its SQL. @param {string} type */
  function definer(type) {
    /** @param {string} name @param {any} given */
    return (name, given) => {
      if (!given || typeof given !== "object" || Array.isArray(given)) {
        return withSql(define(type, { name }, true), given || undefined);
      }
      const ownType = type === "view" && TABLES.includes(given.type) ? given.type : type;
      return define(ownType, { ...given, name: given.name || name }, true);
    };
  }

  /** @param {SqlxOptions} options */
  function checkBlocks(options) {
    const { type } = options.sqlxConfig;
    const isTable = !["operations", "assertion", "declaration", "test"].includes(type);
    if (options.sqlStatementCount > 1 && type !== "operations") {
      host.refuse("only an operation can have several statements, which `---` divides", "---");
    }
    if (options.sqlxConfig.protected && type !== "incremental" && isTable) {
      host.refuse("only an incremental table can be `protected`", "protected");
    }
    if (options.incrementalWhereContextable && type !== "incremental") {
      host.refuse("only an incremental table can have `incremental_where`", "incremental_where");
    }
    if (options.inputContextables.length > 0 && type !== "test") {
      host.refuse("only a unit test can have an `input` block", "input");
    }
    if (options.preOperationsContextable && !isTable) {
      host.refuse("only a table or view can have `pre_operations`", "pre_operations");
    }
    if (options.postOperationsContextable && !isTable) {
      host.refuse("only a table or view can have `post_operations`", "post_operations");
    }
  }

  /** What each SQLX file calls. Packages wrap it, so it takes what Dataform's own takes. @param {SqlxOptions} options */
  function sqlxAction(options) {
    const { sqlxConfig: config, sqlContextable: sql } = options;
    // A config's empty values are passed over, but an empty type is a fault.
    /** @type {any} */
    const action = define(config.type, config.type ? config : { ...config, type: "nothing" }, false);
    checkBlocks(options);
    /** @param {object} context */
    const first = (context) => sql(context)[0];
    if (config.type === "test") {
      for (const { refName, contextable } of options.inputContextables) action.input(refName, contextable);
      action.expect(first);
    } else {
      withSql(action, config.type === "operations" ? sql : first);
    }
    if (options.incrementalWhereContextable) action.where?.(options.incrementalWhereContextable);
    if (options.preOperationsContextable) action.preOps?.(options.preOperationsContextable);
    if (options.postOperationsContextable) action.postOps?.(options.postOperationsContextable);
  }

  const globals = {
    publish: definer("view"),
    operate: definer("operations"),
    assert: definer("assertion"),
    /** @param {Config} config */
    declare: (config) => define("declaration", config, true),
    /** @param {string} name */
    test: (name) => define("test", { name }, true),
    /** @param {string} path */
    getContents: (path) => host.contents(String(path)),
    notebook: () => host.unsupported("`notebook()`"),
    jitData: () => host.unsupported("`jitData()`"),
  };

  /** @param {unknown} left @param {unknown} right */
  const joined = (left, right) => (left && right ? `${left}_${right}` : left || right);
  const dataform = {
    ...globals,
    sqlxAction,
    rootDir: "/project",
    projectConfig,
    /** Dataform 2's name for it. */
    config: projectConfig,
    get actions() {
      return lists.actions;
    },
    set actions(list) {
      lists.actions = list;
    },
    /** @param {unknown[]} parts */
    resolve: (...parts) => host.resolve(undefined, actions.reference(parts)),
    /** @param {string} name */
    finalizeName: (name) => joined(settings.tablePrefix, name),
    /** @param {string} schema */
    finalizeSchema: (schema) => joined(schema, settings.schemaSuffix),
    /** @param {string} database */
    finalizeDatabase: (database) => joined(database, settings.databaseSuffix),
    /** @param {any} error */
    compileError: (error) => host.refuse(String(error?.message ?? error)),
  };
  node.lacks(dataform, "dataform.", "init compile compileToBase64 compilationSql adapter tests graphErrors");
  node.lacks(dataform, "dataform.", "canonicalProjectConfig canonicalConfig indexedActions actionAssertionMap");
  node.lacks(dataform, "dataform.", "jitContextData alterActionName checkCircularity checkTestNameUniqueness");
  node.lacks(dataform, "dataform.", "compileGraphChunk fullyQualifyDependencies getDatabaseSuffixWithUnderscore");
  node.lacks(dataform, "dataform.", "getSchemaSuffixWithUnderscore getTablePrefixWithUnderscore");
  node.lacks(dataform, "dataform.", "removeNonUniqueActionsFromCompiledGraph");

  node.pins(dataform, "dataform.", `${Object.keys(globals).join(" ")} projectConfig config resolve compileError`);
  node.pins(dataform, "dataform.", "finalizeName finalizeSchema finalizeDatabase");

  const core = { session: dataform, version };
  node.lacks(core, "@dataform/core's ", "main compiler jitCompiler indexFileGenerator supportedFeatures adapters");
  node.builtins.set("@dataform/core", core);
  Object.assign(globalThis, { dataform, _DF_SESSION: dataform });

  return {
    load: node.load,
    render: actions.render,
    all: () => [...lists.actions, ...lists.tests],
    /** @param {string} file */
    include: (file) => void Reflect.set(globalThis, file.slice("includes/".length, -".js".length), node.load(file)),
    /** As in Dataform, these come after the includes, and replace any of the same name. */
    expose: () => void Object.assign(globalThis, globals),
    /** An entry of `actions.yaml`. @param {string} type @param {Config} config @param {string | undefined} text */
    listed: (type, config, text) => withSql(define(type, config, false), text),
  };
}
