import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { call, send } from "../api/client.ts";
import { size } from "../format.ts";
import { useOnce } from "../resource.ts";
import { closeDialog, confirm, Dialog, FormDialog, openDialog } from "../ui/dialog.tsx";
import { type FormValues, TextField } from "../ui/fields.tsx";
import { Output } from "../ui/output.tsx";
import { Empty, Failure, Loaded } from "../ui/states.tsx";
import { Code, Name } from "../ui/text.tsx";
import { ActionButton, toast } from "../ui/toasts.tsx";
import { baseName, fromText, join, toText } from "./paths.ts";

const FILES = "/v1/sandboxes/{id}/files";
const SHOWN_SIZE = 256 * 1024;
// A download is held by the browser until it is whole.
const MAX_DOWNLOAD_SIZE = 1024 ** 3;

/** A folder that is on show. */
export interface Folder {
  id: string;
  path: string;
  reload: () => void;
}

async function read(
  id: string,
  file: string,
  length: number,
  signal?: AbortSignal,
): Promise<{ response: Response; fileSize: number }> {
  const response = await send("get", FILES, { path: { id }, file, query: { length }, signal });
  return { response, fileSize: Number(response.headers.get("Hutch-File-Size")) };
}

export async function download(id: string, file: string): Promise<void> {
  const { response, fileSize } = await read(id, file, MAX_DOWNLOAD_SIZE);
  if (fileSize > MAX_DOWNLOAD_SIZE) {
    await response.body?.cancel();
    throw new Error(`The console downloads up to ${size(MAX_DOWNLOAD_SIZE)}. Use hutch cp.`);
  }
  // The blob has the console's origin, so it must be of a type that no browser shows as a page.
  const blob = new Blob([await response.blob()], { type: "application/octet-stream" });
  const link = document.createElement("a");
  link.href = URL.createObjectURL(blob);
  link.download = baseName(file);
  link.click();
  URL.revokeObjectURL(link.href);
}

export function FileDialog({ id, file }: { id: string; file: string }): VNode {
  const content = useOnce(async (signal) => {
    const { response, fileSize } = await read(id, file, SHOWN_SIZE, signal);
    return { text: await response.text(), fileSize };
  }, []);
  const save = <ActionButton action={() => download(id, file)}>Download</ActionButton>;
  return (
    <Dialog title={<Name>{toText(file)}</Name>} isWide actions={save}>
      <Loaded what="the file" resource={content}>
        {({ text, fileSize }) =>
          text.includes("\0") ? (
            <Empty title="This is not text">Download it to open it.</Empty>
          ) : (
            <>
              <p class="muted">
                {fileSize > SHOWN_SIZE && `The first ${size(SHOWN_SIZE)} of `}
                {size(fileSize)}
              </p>
              <Output label="Contents" text={text} />
            </>
          )
        }
      </Loaded>
    </Dialog>
  );
}

function UploadDialog({ folder, files }: { folder: Folder; files: File[] }): VNode {
  const [done, setDone] = useState(0);
  const upload = useOnce(async (signal) => {
    for (const [index, bytes] of files.entries()) {
      setDone(index);
      const file = join(folder.path, fromText(bytes.name));
      await call("put", FILES, { path: { id: folder.id }, file, bytes, signal });
    }
    toast(files.length === 1 ? "Uploaded the file." : `Uploaded ${files.length} files.`);
    closeDialog();
  }, []);
  useEffect(() => folder.reload, []);
  const current = files[done];
  return (
    <Dialog title={`Uploading ${done + 1} of ${files.length}`}>
      <p>
        {!upload.error && <span class="spinner" />} <Name>{current?.name ?? ""}</Name>,{" "}
        {size(current?.size ?? 0)}. Closing this cancels the rest.
      </p>
      {upload.error !== undefined && <Failure error={upload.error} retry={upload.reload} />}
    </Dialog>
  );
}

/** Asks first if that would replace any of the `existing` names. */
export function upload(folder: Folder, files: File[], existing: string[]): void {
  if (files.length === 0) return;
  const begin = (): void => openDialog(<UploadDialog folder={folder} files={files} />);
  const taken = files.map(({ name }) => name).filter((name) => existing.includes(name));
  if (taken.length === 0) return begin();
  confirm({
    verb: "Replace",
    subject: taken.length === 1 ? "a file" : `${taken.length} files`,
    consequence: ["This folder already has ", <Code>{taken.join(", ")}</Code>, "."],
    action: () => Promise.resolve(begin()),
  });
}

export function askForFolder({ id, path, reload }: Folder): void {
  async function make(values: FormValues): Promise<void> {
    const file = join(path, fromText(values.text("name") ?? ""));
    await call("post", "/v1/sandboxes/{id}/files/mkdir", { path: { id }, file });
    reload();
  }
  openDialog(
    <FormDialog title="New folder" verb="Create" submit={make}>
      <TextField label="Name" name="name" required />
    </FormDialog>,
  );
}

export function confirmDelete({ id, reload }: Folder, file: string, recursive: boolean): void {
  confirm({
    verb: "Delete",
    subject: <Name>{toText(file)}</Name>,
    consequence: `${recursive ? "All that it holds goes too. " : ""}This cannot be undone.`,
    action: () => call("delete", FILES, { path: { id }, file, query: { recursive } }).then(reload),
  });
}
