// A parsed bucket policy, and what it says of a request.
import { isAboutVersion, type Question } from "./condition-keys.ts";
import type { Condition } from "./conditions.ts";
import { Pattern } from "./pattern.ts";
import { filledIn, hasVariable } from "./variables.ts";

/** A tenant, or with `accessKeyId` one of its keys. */
export interface NamedPrincipal {
  tenantId: string;
  accessKeyId: string | undefined;
}

export interface Statement {
  /** Counted from 1. */
  number: number;
  sid: string | undefined;
  effect: "Allow" | "Deny";
  /** Its principal is `*`. */
  isForEveryone: boolean;
  principals: NamedPrincipal[];
  /** It has `NotPrincipal`. */
  excludesPrincipals: boolean;
  /** With wildcards and `NotAction` worked out. */
  actions: ReadonlySet<string>;
  /** Those of `actions` that it names without a wildcard. */
  spelledOut: string[];
  resources: Pattern[];
  /** It has `NotResource`. */
  excludesResources: boolean;
  conditions: Condition[];
}

type Asker = Pick<Question, "tenantId" | "accessKeyId">;

/** Unless `countsEveryone`, only a principal that is named will do. */
function isAbout(statement: Statement, asker: Asker, countsEveryone: boolean): boolean {
  const isListed =
    (statement.isForEveryone && countsEveryone) ||
    statement.principals.some(
      ({ tenantId, accessKeyId = asker.accessKeyId }) =>
        tenantId === asker.tenantId && accessKeyId === asker.accessKeyId,
    );
  return isListed !== statement.excludesPrincipals;
}

function matchesPath(resource: Pattern, question: Question): boolean {
  if (!hasVariable(resource.text)) return resource.matches(question.path);
  const filled = filledIn(resource.text, question);
  return filled !== undefined && new Pattern(filled).matches(question.path);
}

const covers = (statement: Statement, question: Question, countsEveryone: boolean): boolean =>
  statement.actions.has(question.action) &&
  isAbout(statement, question, countsEveryone) &&
  statement.resources.some((resource) => matchesPath(resource, question)) !== statement.excludesResources;

const firstThatApplies = (statements: Statement[], question: Question, countsEveryone: boolean) =>
  statements.find(
    (statement) =>
      covers(statement, question, countsEveryone) && statement.conditions.every(({ holds }) => holds(question)),
  );

export class Policy {
  readonly #allows: Statement[];
  readonly #denies: Statement[];
  readonly #aboutVersions: Statement[];
  /** The first statement that allows `*`. It needs the operator's `mayPublish`, whatever its conditions. */
  readonly openStatement: Statement | undefined;
  /** As S3 means it: some statement allows `*`, from more than known addresses or principals. */
  readonly isPublic: boolean;

  constructor(readonly statements: Statement[]) {
    this.#allows = statements.filter(({ effect }) => effect === "Allow");
    this.#denies = statements.filter(({ effect }) => effect === "Deny");
    this.#aboutVersions = statements.filter(({ conditions }) => conditions.some(({ key }) => isAboutVersion(key)));
    const open = this.#allows.filter(({ isForEveryone }) => isForEveryone);
    this.openStatement = open[0];
    this.isPublic = open.some(({ conditions }) => !conditions.some(({ isNarrow }) => isNarrow));
  }

  denying(question: Question): Statement | undefined {
    return firstThatApplies(this.#denies, question, true);
  }

  allowing(question: Question, countsEveryone: boolean): Statement | undefined {
    return firstThatApplies(this.#allows, question, countsEveryone);
  }

  /** A statement that allows one of `actions` on some resource, under some condition. */
  allowingSomewhere(asker: Asker, actions: string[], countsEveryone: boolean): Statement | undefined {
    return this.#allows.find(
      (statement) =>
        actions.some((action) => statement.actions.has(action)) && isAbout(statement, asker, countsEveryone),
    );
  }

  /** Whether the answer may turn on the tags of a stored version. */
  readsVersion(question: Question): boolean {
    return this.#aboutVersions.some((statement) => covers(statement, question, true));
  }
}

export const nameOf = ({ number, sid }: Pick<Statement, "number" | "sid">): string =>
  sid ? `Statement ${number} ("${sid}")` : `Statement ${number}`;
