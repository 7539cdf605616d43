// The reports of a running switch's tables.
#pragma once

#include "triode/chip/core/table_registry.hpp"
#include "triode/platform/formats/json_fields.hpp"

namespace triode {

struct TableSummary {
  std::string name, kind;
  std::uint64_t capacity = 0, in_use = 0, bytes = 0;
  std::string memory;
  bool writable = false;
  TRIODE_JSON_FIELDS(name, kind, capacity, in_use, bytes, memory, writable)
};

struct TablesReport {
  static TablesReport of(const TableRegistry& registry);

  std::vector<TableSummary> tables;
  TRIODE_JSON_FIELDS(tables)
};

// One table, with its entries from a slot on. The switch waits while they are read, so a page is
// short.
struct TablePage {
  struct Entry {
    JsonScalar key, value;
    TRIODE_JSON_FIELDS(key, value)
  };

  // Throws an InputError.
  static TablePage of(const TableRegistry& registry, std::string_view name, std::size_t first_slot);

  Inlined<TableSummary> table;
  std::vector<Entry> entries;
  Omittable<std::size_t> next;  // the slot at which the following page begins
  TRIODE_JSON_FIELDS(table, entries, next)
};

}  // namespace triode
