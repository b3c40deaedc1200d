import { Link, useNavigate } from "react-router";
import type { Reconciliation, WorkOptions } from "../../../src/client/index.ts";
import { useList } from "../data.ts";
import { count, moment, size } from "../format.ts";
import { admin, useLogin } from "../login.ts";
import { Dialog, DialogButton } from "../ui/dialog.tsx";
import { Field, textIn } from "../ui/fields.tsx";
import { Badge, Page, type Tone } from "../ui/layout.tsx";
import { ListTable, Named } from "../ui/table.tsx";

export function outcomeOf({ complete, clean }: Reconciliation): { text: string; tone: Tone } {
  if (!complete) return { text: "Incomplete", tone: "warn" };
  return clean ? { text: "Clean", tone: "good" } : { text: "Findings", tone: "bad" };
}

export const ReconciliationPage = () => (
  <Page
    title="Reconciliation"
    about="Proof that what is billed is what the store holds, blob by blob."
    actions={useLogin().mayChange && <Run />}
  >
    <div className="card">
      <ListTable
        list={useList(["reports"], admin.reconciliations.list)}
        keyOf={({ id }) => id}
        empty="There is no report yet. One is made each week, and whenever you ask."
        columns={[
          [
            "Report",
            ({ id, finishedAt, startedBy }) => (
              <Named note={`By ${startedBy}`}>
                <Link to={`/reconciliation/${id}`}>{moment(finishedAt)} UTC</Link>
              </Named>
            ),
          ],
          ["Outcome", (report) => <Badge tone={outcomeOf(report).tone}>{outcomeOf(report).text}</Badge>],
          ["Covers", ({ tenant }) => tenant ?? "Every tenant"],
          ["Blobs listed", ({ inventory }) => count(inventory.objects), "number"],
          ["Bytes listed", ({ inventory }) => size(inventory.bytes), "number"],
        ]}
      />
    </div>
  </Page>
);

function Run() {
  const navigate = useNavigate();
  async function run(form: FormData, work: WorkOptions) {
    const { id } = await admin.reconciliations.run({ tenant: textIn(form, "tenant") || undefined }, work);
    await navigate(`/reconciliation/${id}`);
  }
  return (
    <DialogButton label="Reconcile now" look="primary">
      <Dialog title="Reconcile now" verb="Start" act={run}>
        <p className="about">
          This lists the store and compares it with the books. It changes nothing, and uploads go on.
        </p>
        <Field label="Tenant" name="tenant" placeholder="Every tenant" />
      </Dialog>
    </DialogButton>
  );
}
