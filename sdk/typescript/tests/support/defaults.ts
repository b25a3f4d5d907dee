// Loaded before an example from the docs, to fill in the settings that it leaves out. Each shape
// needs a template of its own, which is slow to make.

import { Sandbox } from "hutch";

const defaults = JSON.parse(process.env.SANDBOX_DEFAULTS);
const { create, getOrCreate } = Sandbox;

function filled(options = {}) {
  const network = (defaults.network ?? options.network) && {
    ...defaults.network,
    ...options.network,
  };
  return { ...defaults, ...options, network };
}

Sandbox.create = (options) => create(filled(options));
Sandbox.getOrCreate = (name, options) => getOrCreate(name, filled(options));
