// The Condition element of a statement.
import { type ConditionKey, canHave, conditionKeyNamed, type Question } from "./condition-keys.ts";
import { malformed, membersOf, valuesOf } from "./document.ts";
import { booleanOf, OPERATORS, rangeOf } from "./operators.ts";
import { Pattern } from "./pattern.ts";
import { filledIn, hasVariable, longestFilling } from "./variables.ts";

export interface Condition {
  name: string;
  key: ConditionKey;
  /** It limits a statement to known addresses or principals, which S3 then does not count as public. */
  isNarrow: boolean;
  holds(question: Question): boolean;
}

const QUALIFIED = /^(?:(ForAllValues|ForAnyValue):)?(.*?)(IfExists)?$/s;
/** S3 counts a wider range as everyone. */
const LEAST_PRIVATE_BITS = { ipv4: 8, ipv6: 32 };

export const parseConditions = (element: unknown, patternOf: (text: string) => Pattern): Condition[] =>
  Object.entries(membersOf(element, "Condition")).flatMap(([operator, block]) =>
    Object.entries(membersOf(block, operator)).map(([name, value]) => {
      const key = conditionKeyNamed(name);
      if (!key) throw malformed(`Plimsoll does not enforce the condition key "${name}". Remove it.`);
      const operands = valuesOf(value, name);
      const test = compile(operator, name, key, operands, patternOf);
      const variables = operands.filter(hasVariable);
      for (const operand of variables) longestFilling(operand);
      const testFor = (question: Question) => {
        if (variables.length === 0) return test;
        const filled = operands.flatMap((operand) => filledIn(operand, question) ?? []);
        return compile(operator, name, key, filled, (text) => new Pattern(text));
      };
      const holds = (question: Question) =>
        testFor(question)(canHave(key, question.action) ? key.read(question) : undefined);
      return { name, key, holds, isNarrow: isNarrow(operator, name, operands) };
    }),
  );

function compile(
  qualified: string,
  name: string,
  { type }: ConditionKey,
  operands: string[],
  patternOf: (text: string) => Pattern,
): (found: string | string[] | undefined) => boolean {
  if (qualified === "Null") {
    const wanted = operands.map(booleanOf);
    return (found) => wanted.includes(found === undefined);
  }
  const [, quantifier, bare = "", ifExists] = QUALIFIED.exec(qualified) ?? [];
  const operator = OPERATORS.get(bare);
  if (!operator) throw malformed(`Plimsoll does not enforce the condition operator "${qualified}".`);
  if (!operator.types.includes(type)) throw malformed(`${bare} cannot compare ${name}, whose type is ${type}.`);
  const matches = operator.compile(operands, patternOf);
  const passes = (value: string) => matches(value) !== operator.isNegated;
  const needsAll = quantifier ? quantifier === "ForAllValues" : operator.isNegated;
  return (found) => {
    if (found === undefined) return needsAll || ifExists !== undefined;
    if (typeof found === "string") return passes(found);
    return needsAll ? found.every(passes) : found.some(passes);
  };
}

function isNarrow(operator: string, name: string, operands: string[]): boolean {
  if (operator === "IpAddress")
    return operands.map(rangeOf).every(({ family, bits }) => bits >= LEAST_PRIVATE_BITS[family]);
  return (
    /^aws:Principal(Account|Arn)$/i.test(name) &&
    /^(String|Arn)(Equals|Like)$/.test(operator) &&
    operands.every((operand) => !/[*?]|^anonymous$/.test(operand) && !hasVariable(operand))
  );
}
