// Serves the workshop to the test workers. It costs nothing until a test asks for something.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { openWorkshop, type Part } from "./workshop.ts";

export default async function setUp() {
  const workshop = await openWorkshop();
  function answerTo([kind, ...parts]: string[]) {
    if (kind === "storage") return workshop.storage();
    if (kind === "metafile") return workshop.metafile(parts[0] as Part);
    return workshop.build(parts as Part[]);
  }
  const server = createServer((request, response) => {
    response.setHeader("connection", "close");
    answerTo(request.url!.split("/").slice(1)).then(
      (answer) => response.end(answer),
      (error: unknown) => response.writeHead(500).end(String(error)),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  process.env.TEST_WORKSHOP_URL = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return async () => {
    server.close();
    await workshop.close();
  };
}
