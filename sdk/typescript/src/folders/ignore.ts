// What a copy leaves out, by the rules of gitignore(5). Paths are strings of bytes.

import { existsSync, lstatSync, readFileSync, realpathSync } from "node:fs";
import { basename, dirname } from "node:path";

import { onDisk } from "./records.ts";

export interface Rule {
  /** Matches a path from the top. A folder's path ends in a slash. */
  pattern: RegExp;
  isException: boolean;
}

const TOKEN = /\*+|\[(?:([!^])|(?![!^]))(\]?(?:\\.|[^\]\\])*)\]|\\?(.)/gs;

const literal = (text: string): string => text.replace(/[^\w\x80-\xff]/g, "\\$&");

function translate(token: string, not?: string, set?: string, letter?: string): string {
  if (set !== undefined) {
    const letters = set.replace(/\\.|[^-]/gs, (each) => literal(each.slice(-1)));
    return `(?!/)[${not ? "^" : ""}${letters}]`;
  }
  return token === "?" ? "[^/]" : letter ? literal(letter) : "[^/]*";
}

export function rulesOf(lines: string[], folder = ""): Rule[] {
  return lines.flatMap((whole) => {
    const line = whole.replace(/\r$/, "").replace(/(?<!\\) +$/, "");
    const body = line.replace(/^!|\/$/g, "");
    const names = body.split("/").filter(Boolean);
    if (names.length === 0) return [];
    if (names.at(-1) === "**") names.push("*");
    if (!body.includes("/")) names.unshift("**");
    const parts = names.map((name) =>
      name === "**" ? "(?:[^/]+/)*" : `${name.replace(TOKEN, translate)}/`,
    );
    try {
      const text = `^${literal(folder)}${parts.join("")}${line.endsWith("/") ? "" : "?"}$`;
      return [{ pattern: new RegExp(text), isException: line.startsWith("!") }];
    } catch {
      return []; // Such as [z-a], which matches nothing.
    }
  });
}

export function readRules(file: string, folder: string): Rule[] {
  if (!existsSync(onDisk(file)) || !lstatSync(onDisk(file)).isFile()) return [];
  const text = readFileSync(onDisk(file), "latin1").replace(/^\xef\xbb\xbf/, "");
  const lines = text.split("\n").filter((line) => !line.startsWith("#"));
  return rulesOf(lines, folder);
}

/** The way from the top of the folder's repository to it, and the rules along that way. */
export function rulesAbove(root: string): { way: string; rules: Rule[] } {
  let top = realpathSync.native(onDisk(root), "latin1");
  const names = [];
  for (; !existsSync(onDisk(`${top}/.git`)); top = dirname(top)) {
    if (top === dirname(top)) return { way: "", rules: [] };
    names.unshift(basename(top));
  }
  let way = "";
  const rules = readRules(`${top}/.git/info/exclude`, way);
  for (const name of names) {
    rules.push(...readRules(`${top}/${way}.gitignore`, way));
    way += `${name}/`;
  }
  return { way, rules };
}

export function isNamed(rules: Rule[], path: string): boolean {
  return rules.findLast(({ pattern }) => pattern.test(path))?.isException === false;
}
