import { ServiceUnavailableError } from "./errors.ts";
import { errorOf, type Problem } from "./problem.ts";
import { splitLines } from "./text.ts";

/** One event to a line. The reader stops at the last, so an end throws, as does an error event. */
export async function* readEvents<Event extends { type: string; error?: Problem }>(
  chunks: AsyncGenerator<Uint8Array>,
  subject: string,
): AsyncGenerator<Event, never> {
  for await (const line of splitLines(chunks)) {
    let event: Event;
    try {
      event = JSON.parse(line) as Event;
    } catch {
      // A proxy may pass on a stream that broke off in a line as though it were whole.
      break;
    }
    if (event.error) throw errorOf(event.error);
    yield event;
  }
  throw new ServiceUnavailableError(`${subject} broke off`, { mayHaveArrived: true });
}
