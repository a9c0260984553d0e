import type { VNode } from "preact";
import type { Json } from "../../shared/core/json.ts";
import type { FieldDiff } from "../../shared/model/plan.ts";
import type { FieldRow } from "../model/fields.ts";
import { visible } from "../model/format.ts";
import { Icon } from "./icon.tsx";
import { Capped, Table } from "./list.tsx";
import { Pending, Value } from "./value.tsx";

/** Drift is read from the declaration to the service; a change from what was there to what will be. */
export type Reading = "drift" | "change";

const SIDES = {
  drift: [
    ["Declared", "after"],
    ["Live", "before"],
  ],
  change: [
    ["Before", "before"],
    ["After", "after"],
  ],
} as const;

function Row({ row, reading }: { row: FieldRow; reading: Reading }): VNode {
  const other = { before: row.after, after: row.unknown ? undefined : row.before };
  return (
    <tr class={row.differs ? "differs" : undefined}>
      <th scope="row">
        <code>{visible(row.path) || "(whole body)"}</code>
        {row.differs && reading === "drift" && (
          <span class="status warn">
            <Icon name="warn" />
            <span class="hidden">differs</span>
          </span>
        )}
      </th>
      {SIDES[reading].map(([label, side]) => (
        <td key={side} class={row[side] === undefined ? undefined : side} data-label={label}>
          {row.unknown && side === "after" ? (
            <Pending />
          ) : (
            <Value value={row[side]} against={row.differs ? other[side] : undefined} />
          )}
        </td>
      ))}
    </tr>
  );
}

export function FieldTable({ rows, reading, size }: { rows: FieldRow[]; reading: Reading; size?: number }): VNode {
  return (
    <Capped items={rows} size={size}>
      {(shown) => (
        <Table label="Fields" kind="fields stacked" columns={["Field", ...SIDES[reading].map(([label]) => label)]}>
          {shown.map((row) => (
            <Row key={row.path} row={row} reading={reading} />
          ))}
        </Table>
      )}
    </Capped>
  );
}

export function DiffTable({ diff, reading }: { diff: FieldDiff[]; reading: Reading }): VNode | null {
  if (diff.length === 0) return null;
  return <FieldTable rows={diff.map((field) => ({ ...field, differs: true }))} reading={reading} size={10} />;
}

export function OutputTable({ outputs }: { outputs: Record<string, Json> }): VNode {
  return (
    <Capped items={Object.entries(outputs)}>
      {(shown) => (
        <Table label="Outputs" kind="outputs stacked" columns={["Name", "Value"]}>
          {shown.map(([name, value]) => (
            <tr key={name}>
              <th scope="row">
                <code>{visible(name)}</code>
              </th>
              <td>
                <Value value={value} />
              </td>
            </tr>
          ))}
        </Table>
      )}
    </Capped>
  );
}
