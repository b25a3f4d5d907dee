import type { components, paths } from "../../../../sdk/typescript/src/openapi.ts";

export type Schemas = components["schemas"];
export type Sandbox = Schemas["Sandbox"];
export type Info = Reply<"get", "/v1/info">;

export type Method = "get" | "post" | "put" | "patch" | "delete";

/** The paths that take a method. */
export type Path<M extends Method> = {
  [P in keyof paths]: paths[P] extends Record<M, object> ? P : never;
}[keyof paths];

type Operation<M extends Method, P extends keyof paths> = paths[P][M];

type Content<Message, Type extends string> = Message extends { content: Record<Type, infer Body> }
  ? Body
  : undefined;

/** What a route answers when it succeeds, or each line of that if it streams. */
export type Reply<
  M extends Method,
  P extends keyof paths,
  Type extends string = "application/json",
> =
  Operation<M, P> extends { responses: infer Responses }
    ? Content<Responses[keyof Responses & (200 | 201 | 204)], Type>
    : never;

export type Options<M extends Method, P extends keyof paths> =
  Operation<M, P> extends {
    parameters: { path?: infer InPath; query?: infer InQuery };
    requestBody?: infer Body;
  }
    ? {
        path?: InPath;
        query?: Partial<InQuery>;
        /** The query's `path`, with one character for each byte. See sandbox/paths.ts. */
        file?: string;
        json?: Content<Body, "application/json">;
        bytes?: Blob;
        signal?: AbortSignal;
        /** In place of the session's. */
        token?: string;
      }
    : never;
