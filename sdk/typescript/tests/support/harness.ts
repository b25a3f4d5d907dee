// A harness adapter on the real bridge runtime. In place of a model, it runs each prompt as a command.

import { on, once } from "node:events";
import { readFileSync } from "node:fs";

import { waitForBridgeReady } from "@ai-sdk/harness/utils";
import { WebSocket } from "ws";

const HOME = "/workspace/.bridge";
const TOKEN = "bridge-token";
const STATE = { type: "resume-session", specificationVersion: "harness-v1", harnessId: "shell" };

const BRIDGE = `
import { execSync } from "node:child_process";
import { runBridge } from "./runtime.mjs";

await runBridge({
  bridgeType: "shell",
  bridgeStateDir: "${HOME}/state",
  async onStart({ prompt, cwd }, { emit }) {
    const finishReason = { unified: "stop", raw: "stop" };
    const usage = { inputTokens: {}, outputTokens: {} };
    emit({ type: "stream-start" });
    emit({ type: "text-start", id: "0" });
    emit({ type: "text-delta", id: "0", delta: execSync(prompt, { cwd }).toString() });
    emit({ type: "text-end", id: "0" });
    emit({ type: "finish-step", finishReason, usage });
    emit({ type: "finish", finishReason, totalUsage: usage });
  },
});
`;

// The guest has no registry, so the bridge's packages come from this machine.
const WS_FILES = (
  "constants buffer-util event-target extension limiter permessage-deflate receiver sender " +
  "subprotocol validation websocket websocket-server"
).split(" ");

function packageFile(specifier, relative = "") {
  return readFileSync(new URL(relative, import.meta.resolve(specifier)), "utf8");
}

function bootstrap() {
  const files = {
    "bridge.mjs": BRIDGE,
    "runtime.mjs": packageFile("@ai-sdk/harness/bridge"),
    "node_modules/ws/index.js": 'exports.WebSocketServer = require("./websocket-server");',
    ...Object.fromEntries(
      WS_FILES.map((name) => [`node_modules/ws/${name}.js`, packageFile("ws", `lib/${name}.js`)]),
    ),
  };
  return {
    harnessId: "shell",
    bootstrapDir: HOME,
    files: Object.entries(files).map(([name, content]) => ({ path: `${HOME}/${name}`, content })),
    commands: [{ command: `hostname >>${HOME}/bootstrapped-on` }],
  };
}

async function startBridge(sandbox, port) {
  const env = { BRIDGE_WS_PORT: String(port), BRIDGE_CHANNEL_TOKEN: TOKEN };
  const proc = await sandbox.spawn({ command: `exec node ${HOME}/bridge.mjs`, env });
  const bridge = { bridgeStateDir: `${HOME}/state`, bridgeType: "shell" };
  await waitForBridgeReady({ proc, sandbox, ...bridge, timeoutMs: 600_000, pollIntervalMs: 2000 });
}

async function passEvents(socket, emit) {
  for await (const [data] of on(socket, "message")) {
    const event = JSON.parse(data);
    if (event.type === "error") throw new Error(event.error.message);
    emit(event);
    if (event.type === "finish") return;
  }
}

export const harness = {
  specificationVersion: "harness-v1",
  harnessId: "shell",
  builtinTools: {},
  getBootstrap: async () => bootstrap(),

  async doStart({ sessionId, sandboxSession, sessionWorkDir, resumeFrom }) {
    const [port] = sandboxSession.ports;
    if (!resumeFrom) await startBridge(sandboxSession, port);
    const { url } = await sandboxSession.getPortEndpoint({ port, protocol: "ws" });
    const socket = new WebSocket(`${url}?agent_bridge_token=${TOKEN}`);
    await once(socket, "message");

    async function leave() {
      socket.close();
      await once(socket, "close");
      return { ...STATE, data: {} };
    }

    return {
      sessionId,
      isResume: Boolean(resumeFrom),
      async doPromptTurn({ prompt, emit }) {
        const done = passEvents(socket, emit);
        socket.send(JSON.stringify({ type: "start", prompt, cwd: sessionWorkDir }));
        return { done };
      },
      doDetach: leave,
      doStop: leave,
      doDestroy: leave,
    };
  },
};
