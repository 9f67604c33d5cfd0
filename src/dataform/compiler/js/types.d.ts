// The types that the scripts beside this file share. `Host` is implemented in ../host.rs.

type Config = Record<string, any>;
type Sql = string | string[] | ((context: object) => any);
/** Text, and calls of the context's methods. */
type PlainStatement = (string | [string, unknown[]])[];

interface Host {
  create(type: string, isScripted: boolean): number;
  configure(id: number, config: Config, isChained: boolean): number[];
  describe(id: number): string;
  resolve(dependent: number | undefined, name: unknown): string;
  own(id: number, part: "self" | "name" | "schema" | "database"): string;
  built_in(id: number): string;
  tested(id: number): number | undefined;
  input(wanted: unknown, given: unknown[]): number | undefined;
  set(key: string, value: unknown): void;
  refuse(message: string, near?: string): void;
  unsupported(what: string): never;
  locate(from: string, name: string): string;
  run(file: string, module: object, require: (name: string) => unknown, plain: unknown): void;
  contents(path: string): string;
}

interface NodeApi {
  lacks(object: object, owner: string, names: string): void;
  pins(object: object, owner: string, names: string): void;
  builtins: Map<string, unknown>;
  load(file: string): unknown;
}

interface ActionsApi {
  lists: { actions: object[]; tests: object[] };
  define(type: string, config: Config, isScripted: boolean): object;
  render(action: object): object;
  reference(parts: unknown[]): unknown;
}

interface SqlxOptions {
  sqlxConfig: Config;
  sqlStatementCount: number;
  sqlContextable(context: object): string[];
  incrementalWhereContextable?: Sql;
  preOperationsContextable?: Sql;
  postOperationsContextable?: Sql;
  inputContextables: { refName: string[]; contextable: Sql }[];
}
