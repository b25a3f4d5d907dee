// Loads TypeScript as Node.js's own builds do, and with the same library.
const { readFileSync } = require("node:fs");
const { registerHooks } = require("node:module");
const { compileFunction } = require("node:vm");

const transforms = process.execArgv.includes("--experimental-transform-types");

function compile(file) {
  const amaro = require("/opt/node/lib/node_modules/amaro");
  const options = { mode: transforms ? "transform" : "strip-only", filename: String(file) };
  return amaro.transformSync(readFileSync(file, "utf8"), options).code;
}

// A package that states no type leaves it to the syntax.
function formatOf(stated, code) {
  if (/^(module|commonjs)/.test(stated)) return stated.replace("-typescript", "");
  try {
    compileFunction(code, ["exports", "require", "module", "__filename", "__dirname"]);
    return "commonjs";
  } catch {
    return "module";
  }
}

registerHooks({
  load(url, context, next) {
    if (!/^file:[^?#]*\.[cm]?ts([?#]|$)/.test(url)) return next(url, context);
    const source = compile(new URL(url));
    return { format: formatOf(context.format, source), source, shortCircuit: true };
  },
});

// The loader of CommonJS would go by the file's extension, whatever the hook has said.
for (const extension of [".ts", ".cts", ".mts"]) {
  require.extensions[extension] = (module, file) => module._compile(compile(file), file);
}
