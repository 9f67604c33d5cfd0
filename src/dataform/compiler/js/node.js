// What a Dataform project can expect of Node: `require`, `path`, and a `console` and `process` that do nothing.
// Whatever Node has and this lacks fails the compile, because answering differently would change the SQL.

/** @param {Host} host @param {unknown} plain What `plain.js` exports. @returns {NodeApi} */
export default function (host, plain) {
  /**
   * Makes each name an accessor that fails the compile when it is read or set.
   * @param {object} object @param {string} owner @param {string} names
   */
  function lacks(object, owner, names) {
    for (const name of names.split(" ")) {
      const refuse = () => host.unsupported(`\`${owner}${name}\``);
      Object.defineProperty(object, name, { get: refuse, set: refuse });
    }
  }

  /**
   * Makes each name a function that fails the compile when it is called. Libraries look for these without using them,
   * and may bring their own.
   * @template {object} T @param {T} object @param {string} owner @param {string} names
   */
  function stubs(object, owner, names) {
    for (const name of names.split(" ")) {
      const value = function () {
        host.unsupported(`\`${owner}${name}\``);
      };
      Object.defineProperty(object, name, { value, writable: true, configurable: true });
    }
    return object;
  }

  /**
   * Fails the compile when one of these is replaced, since Dataform would call the replacement and dagdeck would not.
   * @param {object} object @param {string} owner @param {string} names
   */
  function pins(object, owner, names) {
    for (const name of names.split(" ")) {
      const value = Reflect.get(object, name);
      const refuse = () => host.unsupported(`a way to replace \`${owner}${name}\``);
      Object.defineProperty(object, name, { get: () => value, set: refuse });
    }
  }

  /** @param {string} text */
  function normalize(text) {
    /** @type {string[]} */
    const parts = [];
    const isAbsolute = text.startsWith("/");
    for (const part of text.split("/")) {
      if (part === ".." && parts.length > 0 && parts.at(-1) !== "..") parts.pop();
      else if (part !== "" && part !== "." && !(part === ".." && isAbsolute)) parts.push(part);
    }
    const body = parts.join("/") || (isAbsolute ? "" : ".");
    return (isAbsolute ? "/" : "") + body + (body && text.endsWith("/") ? "/" : "");
  }

  /** @param {string} text */
  const trimmed = (text) => text.replace(/(?<=.)\/+$/, "");

  const path = {
    sep: "/",
    normalize,
    /** @param {string} text */
    isAbsolute: (text) => text.startsWith("/"),
    /** @param {string[]} parts */
    join: (...parts) => normalize(parts.filter(Boolean).join("/")),
    /** @param {string[]} parts */
    resolve: (...parts) =>
      trimmed(normalize(parts.reduce((base, part) => (part.startsWith("/") ? part : `${base}/${part}`), "/project"))),
    /** @param {string} text */
    dirname(text) {
      const end = trimmed(text).lastIndexOf("/");
      return end < 0 ? "." : text.slice(0, end) || "/";
    },
    /** @param {string} text */
    basename(text, suffix = "") {
      const name = trimmed(text).split("/").pop() ?? "";
      return suffix && name !== suffix && name.endsWith(suffix) ? name.slice(0, -suffix.length) : name;
    },
    /** @param {string} text @returns {string} */
    extname: (text) => /(?<=.)\.[^.]*$/.exec(path.basename(text).replace(/^\.\.$/, ""))?.[0] ?? "",
    /** @param {string} text */
    parse(text) {
      const [base, ext] = [path.basename(text), path.extname(text)];
      const dir = trimmed(text).includes("/") ? path.dirname(text) : "";
      return { root: text.startsWith("/") ? "/" : "", dir, base, ext, name: base.slice(0, base.length - ext.length) };
    },
  };
  stubs(path, "path.", "relative format");
  Object.assign(path, { delimiter: ":", posix: path });
  lacks(path, "path.", "win32");

  // Node's order for ASCII: punctuation, digits, then letters, with case only breaking ties.
  const COLLATION = "\t\n _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$0123456789abcdefghijklmnopqrstuvwxyz";

  /** @this {string} @param {string} other @param {unknown[]} options */
  function localeCompare(other, ...options) {
    const [left, right] = [String(this), String(other)];
    if (options.some((option) => option !== undefined) || /[^\t\n -~]/.test(left + right)) {
      host.unsupported("`localeCompare` with options, or beyond ASCII");
    }
    /** @param {string} text */
    const key = (text) => String.fromCharCode(...Array.from(text.toLowerCase(), (c) => COLLATION.indexOf(c)));
    const [a, b] = [key(left), key(right)];
    if (a !== b) return a < b ? -1 : 1;
    return left === right ? 0 : left > right ? -1 : 1;
  }
  Object.defineProperty(String.prototype, "localeCompare", { value: localeCompare });

  const ownSort = Array.prototype.sort;

  /**
   * Node only ever asks whether a later item is less than an earlier one. That decides the order under a comparison
   * which is not symmetric, such as `a > b ? 1 : -1`.
   * @this {unknown[]} @param {(a: unknown, b: unknown) => number} [compare]
   */
  function sortAsNode(compare) {
    if (typeof compare !== "function") return ownSort.call(this, compare);
    const boxes = Array.from(this, (value, place) => (value === undefined ? undefined : { value, place }));
    /** @param {{value: unknown}} later @param {{value: unknown}} earlier */
    const order = (later, earlier) => (compare(later.value, earlier.value) < 0 ? -1 : 1);
    ownSort.call(boxes, (a, b) => (a.place > b.place ? order(a, b) : -order(b, a)));
    for (const [place, box] of boxes.entries()) this[place] = box?.value;
    return this;
  }
  /** @this {unknown[]} @param {(a: unknown, b: unknown) => number} [compare] */
  function toSorted(compare) {
    return Array.from(this).sort(compare);
  }
  Object.defineProperties(Array.prototype, { sort: { value: sortAsNode }, toSorted: { value: toSorted } });

  stubs(Number.prototype, "Number.", "toLocaleString");
  stubs(BigInt.prototype, "BigInt.", "toLocaleString");
  stubs(Date.prototype, "Date.", "toLocaleString toLocaleDateString toLocaleTimeString");

  const nothing = () => {};
  const process = { env: {}, argv: [], platform: "linux", versions: {}, cwd: () => "/project", nextTick: nothing };
  stubs(globalThis, "", "Buffer");
  const Buffer = Object.assign(Reflect.get(globalThis, "Buffer"), { isBuffer: () => false });
  stubs(Buffer, "Buffer.", "from alloc allocUnsafe concat byteLength");
  const formats = "DateTimeFormat NumberFormat ListFormat RelativeTimeFormat";
  Object.assign(globalThis, {
    global: globalThis,
    console: new Proxy({}, { get: () => nothing }),
    process: stubs(process, "process.", "hrtime uptime"),
    Intl: stubs({}, "Intl.", `${formats} Collator DisplayNames Locale PluralRules Segmenter getCanonicalLocales`),
    WebAssembly: stubs({}, "WebAssembly.", "Module Instance Memory compile instantiate validate"),
  });
  // The graph is complete before any timer could fire.
  for (const timer of ["Timeout", "Interval", "Immediate"]) {
    Object.assign(globalThis, { [`set${timer}`]: nothing, [`clear${timer}`]: nothing });
  }
  Object.assign(Error, { stackTraceLimit: 64 });

  /** @type {Map<string, unknown>} */
  const builtins = new Map([
    ["path", path],
    ["node:path", path],
  ]);
  /** @type {Map<string, {exports: unknown, filename: string}>} */
  const modules = new Map();

  const ofEveryRequire = stubs(Object.create(Function.prototype), "require.", "resolve");
  lacks(ofEveryRequire, "require.", "cache extensions");

  /** @param {string} file */
  function load(file) {
    let module = modules.get(file);
    if (!module) {
      module = { exports: {}, filename: `/project/${file}` };
      modules.set(file, module);
      try {
        /** @param {string} name */
        const require = (name) => builtins.get(name) ?? load(host.locate(file, String(name)));
        Object.setPrototypeOf(require, ofEveryRequire);
        host.run(file, module, require, plain);
      } catch (error) {
        modules.delete(file);
        throw error;
      }
    }
    return module.exports;
  }

  return { lacks, pins, builtins, load };
}
