// Policy variables. Only those about the signer are known, so a value is short and never holds a wildcard.
// https://docs.aws.amazon.com/IAM/latest/UserGuide/reference_policies_variables.html
import { conditionKeyNamed, type Question } from "./condition-keys.ts";
import { malformed } from "./document.ts";

const NAMES = ["aws:username", "aws:userid", "aws:PrincipalAccount"];
const VARIABLE = /\$\{([^}]*)\}?/g;
/** No value is longer than an access key's id can be. */
const LONGEST_VALUE = "x".repeat(128);

export const hasVariable = (text: string): boolean => text.includes("${");

/** Throws for a variable that is not known. Returns the longest text that `text` can become. */
export const longestFilling = (text: string): string =>
  text.replace(VARIABLE, (variable, name: string) => {
    if (variable.endsWith("}") && NAMES.some((known) => known.toLowerCase() === name.toLowerCase()))
      return LONGEST_VALUE;
    throw malformed(`Plimsoll does not fill in ${variable}. Its policy variables are ${NAMES.join(", ")}.`);
  });

/** Undefined if the request has no value for one of the variables. As in AWS, the text then matches nothing. */
export function filledIn(text: string, question: Question): string | undefined {
  let isComplete = true;
  const filled = text.replace(VARIABLE, (_, name: string) => {
    const value = conditionKeyNamed(name)?.read(question);
    isComplete &&= value !== undefined;
    return String(value);
  });
  return isComplete ? filled : undefined;
}
