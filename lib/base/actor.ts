export const ROLES = ["worker", "explorer", "monitor"] as const;
export type Role = typeof ROLES[number];

/** Who acts. `name` tells sub-agents of one role apart, as in `explorer-2`. */
export interface Actor {
  name: string;
  role: "main" | Role;
}

export const MAIN: Actor = { name: "main", role: "main" };
