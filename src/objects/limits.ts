export * from "../ledger/limits.ts";
