import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { logIn } from "../login.ts";
import { Brand, DemoBanner } from "../shell.tsx";
import { Field, Switch, textIn } from "../ui/fields.tsx";
import { Notice } from "../ui/layout.tsx";
import { messageOf } from "../ui/states.tsx";

export const Doorway = ({ isDemo, children }: { isDemo: boolean; children: ReactNode }) => (
  <main>
    {isDemo && <DemoBanner />}
    <div className="doorway">
      <Brand />
      {children}
    </div>
  </main>
);

export function LoginForm() {
  const [who, setWho] = useState("Operator");
  const asTenant = who === "Tenant";
  const { mutate, error, isPending, reset } = useMutation({ mutationFn: logIn, gcTime: 0 });
  return (
    <form
      className="card"
      onSubmit={(event) => {
        event.preventDefault();
        const form = new FormData(event.currentTarget);
        const secret = textIn(form, "secret");
        mutate(asTenant ? { accessKeyId: textIn(form, "accessKeyId"), secretAccessKey: secret } : { token: secret });
      }}
    >
      <title>Log in · Plimsoll</title>
      <h1>Log in</h1>
      <Switch
        label="Who you are"
        options={["Operator", "Tenant"]}
        chosen={who}
        onChoose={(chosen) => {
          setWho(chosen);
          reset();
        }}
      />
      {asTenant && <Field label="Access key ID" name="accessKeyId" autoComplete="username" required />}
      <Field
        key={who}
        label={asTenant ? "Secret access key" : "Admin token"}
        hint={asTenant ? "The same key that your S3 client uses." : "The first start of the server printed one."}
        name="secret"
        type="password"
        autoComplete="current-password"
        required
      />
      {error && <Notice tone="bad">{messageOf(error)}</Notice>}
      <button type="submit" className="primary" aria-busy={isPending}>
        Log in
      </button>
    </form>
  );
}
