#include "triode/node/switch/tables_report.hpp"

#include "triode/node/control/table_commands.hpp"
#include "triode/platform/formats/settings.hpp"

namespace triode {
namespace {

constexpr std::size_t entries_in_a_page = 512;
constexpr std::size_t slots_in_a_page = 65'536;

constexpr auto memory_words =
    std::to_array<Keyword<Store::Memory>>({{"on_chip", Store::Memory::on_chip},
                                           {"off_chip", Store::Memory::off_chip},
                                           {"packet_buffer", Store::Memory::packet_buffer}});

TableSummary summary_of(const TableRegistry& registry, const Store& table) {
  return {.name = table.site().name,
          .kind = std::string{table.kind()},
          .capacity = table.capacity(),
          .in_use = table.in_use(),
          .bytes = table.size().bytes,
          .memory = std::string{word_for(table.site().memory, memory_words)},
          .writable = registry.writer_of(table) != nullptr};
}

JsonScalar as_scalar(const DisplayValue& shown) {
  return std::visit([](const auto& value) { return JsonScalar{value}; }, shown);
}

}  // namespace

TablesReport TablesReport::of(const TableRegistry& registry) {
  TablesReport report;
  for (const auto& [name, table] : registry.tables())
    report.tables.push_back(summary_of(registry, *table));
  return report;
}

TablePage TablePage::of(const TableRegistry& registry, std::string_view name,
                        std::size_t first_slot) {
  const Store& table = table_named(registry, name);
  TablePage page{.table = summary_of(registry, table)};
  std::size_t slot = std::min(first_slot, table.capacity());
  const std::size_t end = std::min(slot + slots_in_a_page, table.capacity());
  for (; slot < end && page.entries.size() < entries_in_a_page; ++slot) {
    if (const auto shown = table.show_slot(slot))
      page.entries.push_back({as_scalar(shown->key), as_scalar(shown->value)});
  }
  if (slot < table.capacity()) page.next = slot;
  return page;
}

}  // namespace triode
