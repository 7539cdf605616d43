#include "triode/chip/core/table_registry.hpp"

#include <fmt/format.h>

#include <stdexcept>

namespace triode {

void TableRegistry::add_table(const std::string& name, const std::shared_ptr<Store>& table,
                              std::optional<Placement> placement) {
  place(name, *table, placement);
  tables_.emplace(name, table);
}

std::pair<std::shared_ptr<TableRegistry::Cell>, bool> TableRegistry::counter(
    const std::string& name) {
  if (const auto known = counters_.find(name); known != counters_.end()) {
    return {known->second, false};
  }
  const auto cell = std::make_shared<Cell>(1);
  place(name, *cell, Placement::nearest);
  counters_.emplace(name, cell);
  return {cell, true};
}

void TableRegistry::place(const std::string& name, Store& store,
                          std::optional<Placement> placement) {
  if (tables_.contains(name) || counters_.contains(name)) {
    throw std::invalid_argument{
        fmt::format("a table or counter is named '{}' already; give each its own name", name)};
  }
  if (tables_.size() + counters_.size() >= max_names) {
    throw std::invalid_argument{
        fmt::format("a switch has at most {} tables and counters", max_names)};
  }
  Store::Memory memory = placement ? Store::Memory::off_chip : Store::Memory::packet_buffer;
  if (placement == Placement::nearest && store.size() <= free_on_chip_) {
    memory = Store::Memory::on_chip;
    free_on_chip_.bytes -= store.size().bytes;
  }
  // Each table starts one bank further on, so that single-slot tables do not all share one RMW
  // engine.
  store.place_at({.name = name, .memory = memory, .first_bank = next_bank_++});
}

void TableRegistry::remove(const Store& store) {
  writers_.erase(&store);
  if (store.site().memory == Store::Memory::on_chip) free_on_chip_.bytes += store.size().bytes;
  tables_.erase(store.site().name);
  counters_.erase(store.site().name);
}

}  // namespace triode
