import type { VNode } from "preact";

const PATHS = {
  sandboxes: "M12 3l8 4.5v9L12 21l-8-4.5v-9zM4 7.5l8 4.5 8-4.5M12 12v9",
  images: "M12 3l9 5-9 5-9-5zM3 12l9 5 9-5M3 16l9 5 9-5",
  snapshots: "M3 8h4l2-3h6l2 3h4v11H3zM12 10a3 3 0 100 6 3 3 0 000-6",
  volumes: "M4 6c0-4 16-4 16 0s-16 4-16 0v12c0 4 16 4 16 0V6M4 12c0 4 16 4 16 0",
  events: "M3 12h4l3-8 4 16 3-8h4",
  keys: "M8 11a4.5 4.5 0 100 9 4.5 4.5 0 000-9M11 12l9-9M16 7l3 3",
  quotas: "M5 19a9 9 0 1114 0zM12 14l4-5",
  directory: "M3 5h6l2 3h10v11H3z",
  file: "M6 3h8l5 5v13H6zM14 3v5h5",
  symlink: "M5 19v-4a5 5 0 015-5h9M15 6l4 4-4 4",
  other: "M12 5a7 7 0 100 14 7 7 0 000-14",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
