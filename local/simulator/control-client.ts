import type { Commands } from "./control.ts";

export type Control = {
  [Name in keyof Commands]: (...given: Parameters<Commands[Name]>) => Promise<Awaited<ReturnType<Commands[Name]>>>;
};

/** A client for the control API of a simulator that is already running. */
export function controlAt(controlUrl: string): Control {
  const command =
    <Result>(name: keyof Commands) =>
    async (...given: unknown[]): Promise<Result> => {
      // JSON would turn an omitted last argument into null.
      const body = JSON.stringify(
        given.slice(0, given.findLastIndex((value) => value !== undefined) + 1),
        (_key, value: unknown) => (value instanceof RegExp ? { $regex: value.source, flags: value.flags } : value),
      );
      const response = await fetch(`${controlUrl}/${name}`, { method: "POST", body });
      const { result, error } = (await response.json()) as { result: Result; error?: string };
      if (!response.ok) throw new Error(`The simulator refused ${name}: ${error ?? ""}`);
      return result;
    };
  return {
    request: command("request"),
    log: command("log"),
    counts: command("counts"),
    clearLog: command("clearLog"),
    addFault: command("addFault"),
    faultHits: command("faultHits"),
    removeFault: command("removeFault"),
    clearFaults: command("clearFaults"),
    configure: command("configure"),
    advance: command("advance"),
    listenAs: command("listenAs"),
    usage: command("usage"),
    stop: command("stop"),
  };
}
