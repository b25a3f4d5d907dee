import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import { useAccess } from "../access.ts";
import { call } from "../api/client.ts";
import type { Sandbox, Schemas } from "../api/types.ts";
import { size } from "../format.ts";
import { useOnce } from "../resource.ts";
import { go, href } from "../route.ts";
import { openDialog } from "../ui/dialog.tsx";
import { useFilter } from "../ui/filters.tsx";
import { Icon } from "../ui/icon.tsx";
import { Toolbar } from "../ui/page.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { Table } from "../ui/table.tsx";
import { Name, Time } from "../ui/text.tsx";
import { ActionButton, toastFailure } from "../ui/toasts.tsx";
import {
  askForFolder,
  confirmDelete,
  download,
  FileDialog,
  type Folder,
  upload,
} from "./file-dialogs.tsx";
import { join, pathOf, toText } from "./paths.ts";

type Entry = Schemas["File"];

function folderHref(id: string, path: string): string {
  return href(`sandboxes/${id}/files`, { path });
}

/** With no path, of the working folder. Folders come first. */
async function list(
  id: string,
  asked: string,
  signal: AbortSignal,
): Promise<{ path: string; entries: Entry[] }> {
  const request = { path: { id }, file: asked || ".", signal };
  const path = asked || pathOf(await call("get", "/v1/sandboxes/{id}/files/stat", request));
  const { entries } = await call("get", "/v1/sandboxes/{id}/files/list", request);
  const rank = (entry: Entry): number => Number(entry.type !== "directory");
  return {
    path: path.replace(/\/\.$/, "") || "/",
    entries: entries.sort((a, b) => rank(a) - rank(b)),
  };
}

/** A link may lead to a file or to a folder. */
async function open(id: string, file: string, entry: Entry): Promise<void> {
  const { type } =
    entry.type === "symlink"
      ? await call("get", "/v1/sandboxes/{id}/files/stat", { path: { id }, file })
      : entry;
  if (type === "directory") go(folderHref(id, file));
  else openDialog(<FileDialog id={id} file={file} />);
}

function Breadcrumbs({ id, path }: Folder): VNode {
  const names = path.split("/").filter(Boolean);
  return (
    <nav class="breadcrumbs" aria-label="Folder">
      <a href={folderHref(id, "/")} aria-label="The root folder">
        /
      </a>
      {names.map((name, index) => (
        <a key={index} href={folderHref(id, `/${names.slice(0, index + 1).join("/")}`)}>
          <Name>{toText(name)}</Name>
        </a>
      ))}
    </nav>
  );
}

function EntryName({ folder: { id, path }, entry }: { folder: Folder; entry: Entry }): VNode {
  const file = join(path, pathOf(entry));
  const name = <Name>{entry.path}</Name>;
  return (
    <span class="entry">
      <Icon name={entry.type} />
      <span>
        {entry.type === "other" && name}
        {entry.type === "directory" && <a href={folderHref(id, file)}>{name}</a>}
        {(entry.type === "file" || entry.type === "symlink") && (
          <button class="link" onClick={() => void open(id, file, entry).catch(toastFailure)}>
            {name}
          </button>
        )}
        {entry.linkTarget && (
          <span class="muted">
            {" "}
            → <Name>{entry.linkTarget}</Name>
          </span>
        )}
      </span>
    </span>
  );
}

function EntryActions({ folder, entry }: { folder: Folder; entry: Entry }): VNode {
  const file = join(folder.path, pathOf(entry));
  const remove = (): void => confirmDelete(folder, file, entry.type === "directory");
  return (
    <>
      {entry.type === "file" && (
        <ActionButton action={() => download(folder.id, file)}>Download</ActionButton>
      )}
      {useAccess().canChange && <button onClick={remove}>Delete</button>}
    </>
  );
}

export function FilesTab({ sandbox: { id } }: { sandbox: Sandbox }): VNode {
  const { canChange } = useAccess();
  const asked = useFilter("path");
  const listing = useOnce((signal) => list(id, asked, signal), [id, asked]);
  const folder = { id, path: listing.data?.path ?? asked, reload: listing.reload };
  const picker = useRef<HTMLInputElement>(null);
  const canAdd = canChange && listing.data !== undefined;
  function add(files?: FileList | null): void {
    const existing = listing.data?.entries.map(({ path }) => path) ?? [];
    if (canAdd) upload(folder, Array.from(files ?? []), existing);
  }

  const actions = (
    <>
      <button onClick={listing.reload}>Refresh</button>
      {canAdd && <button onClick={() => askForFolder(folder)}>New folder</button>}
      {canAdd && <button onClick={() => picker.current?.click()}>Upload</button>}
    </>
  );
  const empty = (
    <Empty title="This folder is empty">
      {canChange ? "Choose Upload, or drop files here." : "Choose another in the path above."}
    </Empty>
  );
  return (
    <div
      class="stack files"
      onDragOver={(event) => event.preventDefault()}
      onDrop={(event) => {
        event.preventDefault();
        add(event.dataTransfer?.files);
      }}
    >
      <input
        ref={picker}
        type="file"
        multiple
        hidden
        onChange={({ currentTarget: input }) => {
          add(input.files);
          input.value = "";
        }}
      />
      <Toolbar actions={actions}>
        <Breadcrumbs {...folder} />
      </Toolbar>
      <Loaded what="the folder" resource={listing}>
        {({ entries }) => (
          <Table
            label="Files"
            rows={entries}
            rowKey={pathOf}
            empty={empty}
            columns={[
              {
                title: "Name",
                kind: "text",
                cell: (row) => <EntryName folder={folder} entry={row} />,
              },
              {
                title: "Size",
                kind: "number",
                cell: (row) => row.type === "file" && size(row.size),
              },
              { title: "Mode", cell: (row) => <code>{row.mode}</code> },
              { title: "Modified", cell: (row) => <Time value={row.modifiedAt} /> },
              {
                title: "Actions",
                kind: "actions",
                cell: (row) => <EntryActions folder={folder} entry={row} />,
              },
            ]}
          />
        )}
      </Loaded>
    </div>
  );
}
