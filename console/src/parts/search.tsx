import { useFilter } from "../address.ts";
import { ChoiceFilter, TextFilter } from "../ui/filters.tsx";

export function useSearch() {
  const [[search], [order]] = [useFilter("search"), useFilter("order")];
  return { search, order: order === "name" ? "name" : "size" } as const;
}

export const SearchFilters = ({ placeholder }: { placeholder: string }) => (
  <search className="filters">
    <TextFilter name="search" label="Search" placeholder={placeholder} maxLength={255} />
    <ChoiceFilter name="order" label="Order" options={{ "": "Largest first", name: "By name" }} />
  </search>
);
