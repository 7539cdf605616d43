// A switch's tables and counters by name, and the memory in which each is placed.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "triode/chip/core/chip.hpp"

namespace triode {

class TableRegistry : Pinned {
 public:
  static constexpr std::size_t max_names = 65'536;

  using Cell = ArrayStore<std::uint64_t>;
  template <class Kind>
  using ByName = std::map<std::string, std::shared_ptr<Kind>, std::less<>>;

  explicit TableRegistry(ByteSize on_chip) : free_on_chip_{on_chip} {}

  // With no placement, the table lies in the packet buffer.
  void add_table(const std::string& name, const std::shared_ptr<Store>& table,
                 std::optional<Placement> placement);
  // Finds or creates the counter, and also returns whether it is new.
  std::pair<std::shared_ptr<Cell>, bool> counter(const std::string& name);
  void remove(const Store& store);
  void allow_writes(const Store& table, TableWriter writer) {
    writers_[&table] = std::move(writer);
  }
  // Null, unless the table may be written.
  [[nodiscard]] const TableWriter* writer_of(const Store& table) const {
    const auto found = writers_.find(&table);
    return found != writers_.end() ? &found->second : nullptr;
  }

  [[nodiscard]] const ByName<Store>& tables() const { return tables_; }
  [[nodiscard]] const ByName<Cell>& counters() const { return counters_; }

 private:
  void place(const std::string& name, Store& store, std::optional<Placement> placement);

  ByteSize free_on_chip_;
  std::size_t next_bank_ = 0;
  ByName<Store> tables_;
  ByName<Cell> counters_;
  std::map<const Store*, TableWriter> writers_;
};

}  // namespace triode
