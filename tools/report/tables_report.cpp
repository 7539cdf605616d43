#include "triode/tools/report/tables_report.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "triode/emu_core/files/settings.hpp"

namespace triode {
namespace {

constexpr std::size_t entries_in_a_page = 512;
constexpr std::size_t slots_in_a_page = 65'536;

constexpr auto memory_words =
    std::to_array<Choice<Store::Memory>>({{"on_chip", Store::Memory::on_chip},
                                          {"off_chip", Store::Memory::off_chip},
                                          {"packet_buffer", Store::Memory::packet_buffer}});

Report summary_of(const Store& table) {
  return {{"name", table.site().name},    {"kind", table.kind()},
          {"capacity", table.capacity()}, {"in_use", table.in_use()},
          {"bytes", table.size().bytes},  {"memory", word_for(table.site().memory, memory_words)}};
}

Report as_report(const Shown& shown) {
  return std::visit([](const auto& value) { return Report(value); }, shown);
}

const Store& table_named(const Catalogue& catalogue, std::string_view name) {
  const auto& tables = catalogue.tables();
  if (const auto found = tables.find(name); found != tables.end()) return *found->second;
  if (tables.empty()) throw InputError{"the program has no tables"};
  std::vector<std::string_view> names;
  names.reserve(tables.size());
  for (const auto& [known, table] : tables) names.emplace_back(known);
  throw InputError{fmt::format("there is no table '{}'; {}", name, suggestion(name, names))};
}

}  // namespace

Report tables_report(const Catalogue& catalogue) {
  Report list = Report::array();
  for (const auto& [name, table] : catalogue.tables()) list.push_back(summary_of(*table));
  return list;
}

Report table_page(const Catalogue& catalogue, std::string_view name, std::size_t first_slot) {
  const Store& table = table_named(catalogue, name);
  Report entries = Report::array();
  std::size_t slot = std::min(first_slot, table.capacity());
  const std::size_t end = std::min(slot + slots_in_a_page, table.capacity());
  for (; slot < end && entries.size() < entries_in_a_page; ++slot) {
    if (const auto shown = table.show_slot(slot)) {
      entries.push_back({{"key", as_report(shown->key)}, {"value", as_report(shown->value)}});
    }
  }
  Report page = summary_of(table);
  page["entries"] = std::move(entries);
  page["next"] = slot < table.capacity() ? Report(slot) : Report(nullptr);
  return page;
}

}  // namespace triode
