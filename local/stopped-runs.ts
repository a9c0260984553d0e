// Which runs Ctrl-C has stopped in this folder: one empty file each. The engine cannot tell them from runs whose
// worker died, and would carry on with both.
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { flushFolder } from "./disk.ts";

export class StoppedRuns {
  readonly #folder: string;

  constructor(stateFolder: string) {
    this.#folder = join(stateFolder, "stopped");
  }

  ids(): string[] {
    return existsSync(this.#folder) ? readdirSync(this.#folder).map(decodeURIComponent) : [];
  }

  add(id: string): void {
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    writeFileSync(this.#fileOf(id), "", { mode: 0o600 });
    flushFolder(this.#folder);
    flushFolder(join(this.#folder, ".."));
  }

  delete(id: string): void {
    rmSync(this.#fileOf(id), { force: true });
  }

  #fileOf(id: string): string {
    return join(this.#folder, encodeURIComponent(id));
  }
}
