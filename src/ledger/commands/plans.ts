// These are given in the name of the service, whose lock orders them.
import { audit } from "../audit.ts";
import { command, type Txn } from "../command.ts";
import { Refusal } from "../refusal.ts";
import type { Plan } from "../rows.ts";

const planRow = ({ name }: { name: string }) => ({ plan: name });

export const putPlan = command(planRow, (txn: Txn, plan: Plan) => {
  audit(txn, "PutPlan", `plan/${plan.name}`, txn.books.plans.get("", plan.name) ?? null, plan);
  txn.books.plans.put(plan);
  return plan;
});

export const deletePlan = command(planRow, (txn: Txn, { name }: { name: string }) => {
  const plan = txn.books.plans.get("", name);
  if (!plan) return new Refusal("NoSuchPlan");
  if (name === txn.policy.fallbackPlan) return new Refusal("PlanInUse");
  txn.books.plans.delete(plan);
  audit(txn, "DeletePlan", `plan/${name}`, plan, null);
  return null;
});
