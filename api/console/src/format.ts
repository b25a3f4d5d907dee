const UNITS = ["B", "KiB", "MiB", "GiB", "TiB"];

export function count(value: number): string {
  return value.toLocaleString("en-US", { maximumFractionDigits: 1 });
}

export function size(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), UNITS.length - 1);
  return `${count(bytes / 1024 ** power)} ${UNITS[power]}`;
}

/** For a form: text that the API reads back as the same number. */
export function exactSize(bytes: number): string {
  const power = UNITS.findLastIndex((_, each) => bytes % 1024 ** each === 0);
  return bytes > 0 && power > 0 ? `${bytes / 1024 ** power}${UNITS[power]}` : String(bytes);
}

export function percent(value: number): string {
  return `${count(value < 10 ? value : Math.round(value))}%`;
}

export function dollars(value: number): string {
  const digits = { minimumFractionDigits: 2, maximumFractionDigits: value < 1 ? 4 : 2 };
  return `$${value.toLocaleString("en-US", digits)}`;
}

export function duration(seconds: number): string {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  if (seconds < 90 * 60) return `${Math.round(seconds / 60)} min`;
  if (seconds < 48 * 3600) return `${Math.round(seconds / 3600)} h`;
  return `${count(Math.round(seconds / 86400))} days`;
}

export function relativeTime(time: string): string {
  const seconds = (Date.parse(time) - Date.now()) / 1000;
  if (Number.isNaN(seconds)) return time;
  if (Math.abs(seconds) < 5) return "just now";
  return seconds < 0 ? `${duration(-seconds)} ago` : `in ${duration(seconds)}`;
}

/** Spells out the characters that would hide part of a name, or reorder it. */
export function visible(text: string): string {
  return text.replace(
    /[\p{Cc}\p{Bidi_Control}\u200b\u2028\u2029\ufeff]/gu,
    (character) => `\\u{${character.charCodeAt(0).toString(16)}}`,
  );
}

/** A program's output, without its escape sequences and control characters. */
export function plainOutput(text: string): string {
  // eslint-disable-next-line no-control-regex
  const sequences = /\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)?)/g;
  return text.replace(sequences, "").replace(/(?![\t\n])[\p{Cc}\p{Bidi_Control}]/gu, "");
}

export function nameOf(thing: { id: string; name: string | null }): string {
  return thing.name ?? thing.id;
}
