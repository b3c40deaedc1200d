// What stands in for data: while it loads, when there is none, and when it cannot be had.
import type { UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { AdminError } from "../../../src/client/index.ts";
import { Notice } from "./layout.tsx";

export const messageOf = (error: Error): string =>
  // A browser's fetch says no more than "Failed to fetch".
  error instanceof TypeError
    ? "The server did not answer. Check that it is running, and your connection."
    : error.message;

export const Loading = () => (
  <div className="loading" role="status" aria-label="Loading">
    <span />
    <span />
    <span />
  </div>
);

export const Empty = ({ children }: { children: ReactNode }) => <p className="empty">{children}</p>;

/** Figures that could not be refreshed stay, under a warning. Those that the server now refuses do not. */
export function Loaded<Data>({ query, children }: { query: UseQueryResult<Data>; children(data: Data): ReactNode }) {
  const { data, error, refetch } = query;
  const isRefused = error instanceof AdminError && error.status < 500;
  const shown = isRefused ? undefined : data;
  return (
    <>
      {error && (
        <Notice tone="bad">
          <span>
            {messageOf(error)} {shown !== undefined && "What is shown may be out of date."}
          </span>
          {!isRefused && (
            <button type="button" onClick={() => void refetch()}>
              Try again
            </button>
          )}
        </Notice>
      )}
      {shown !== undefined ? children(shown) : !error && <Loading />}
    </>
  );
}
