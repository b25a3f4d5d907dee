import { once } from "node:events";
import { connect, createServer } from "node:net";

import { Hutch } from "hutch";

/** A way to the service whose connections a test can break. */
export async function startRelay() {
  const sockets = new Set();
  const server = createServer((near) => {
    const far = connect(process.env.HUTCH_URL.slice("unix://".length));
    for (const socket of [near, far]) {
      sockets.add(socket);
      socket.on("error", () => near.destroy());
    }
    near.on("data", (chunk) => {
      if (relay.drops && chunk.includes(relay.drops)) near.destroy();
      else far.write(chunk);
    });
    far.pipe(near);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  const relay = {
    client: new Hutch({ url: `http://127.0.0.1:${server.address().port}` }),
    /** A request with this text in it breaks its connection, and never arrives. */
    drops: undefined,
    cut() {
      for (const socket of sockets) socket.destroy();
    },
    [Symbol.dispose]() {
      server.close();
      relay.cut();
    },
  };
  return relay;
}
