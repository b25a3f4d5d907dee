import { MockLanguageModelV4 } from "ai/test";

const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };

function step(unified, content) {
  return { content, finishReason: { unified, raw: unified }, usage, warnings: [] };
}

/** A model that makes these calls, each a tool's name and its input, and then says "done". */
export function scripted(...calls) {
  const steps = calls.map(([toolName, input], index) =>
    step("tool-calls", [
      { type: "tool-call", toolCallId: `call-${index}`, toolName, input: JSON.stringify(input) },
    ]),
  );
  return new MockLanguageModelV4({
    doGenerate: [...steps, step("stop", [{ type: "text", text: "done" }])],
  });
}

/** The tools' results, as the model last got them. */
export function resultsSeenBy(model) {
  const { prompt } = model.doGenerateCalls.at(-1);
  const parts = prompt.filter(({ role }) => role === "tool").flatMap(({ content }) => content);
  return parts.map(({ output }) => output);
}
