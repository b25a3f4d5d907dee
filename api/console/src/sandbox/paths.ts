// A guest's file names are bytes, which need not be UTF-8. So the console holds a path as a string
// with one character for each byte, and decodes it only to show it.

import type { Schemas } from "../api/types.ts";
import { bytesOf } from "../bytes.ts";

export function fromText(text: string): string {
  return Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join("");
}

export function toText(path: string): string {
  return new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytesOf(path));
}

export function pathOf(file: Schemas["File"]): string {
  return file.pathBase64 ? atob(file.pathBase64) : fromText(file.path);
}

export function join(folder: string, name: string): string {
  return `${folder.replace(/\/$/, "")}/${name}`;
}

export function baseName(path: string): string {
  return toText(path.slice(path.lastIndexOf("/") + 1));
}
