// The commands that write a program's tables, and files of them.
#pragma once

#include <filesystem>
#include <functional>
#include <span>

#include "triode/chip/core/switch.hpp"
#include "triode/node/control/protocol.hpp"

namespace triode {

enum class TableVerb : std::uint8_t { write, erase, clear };

inline constexpr auto table_verb_words = std::to_array<Keyword<TableVerb>>(
    {{"write", TableVerb::write}, {"erase", TableVerb::erase}, {"clear", TableVerb::clear}});
constexpr const auto& words_of(TableVerb /*verb*/) { return table_verb_words; }

struct TableCommand {
  TableVerb verb = TableVerb::write;
  std::string table, key, value;
  TRIODE_JSON_FIELDS(verb, table, key, value)
};

struct TableChanges {
  std::size_t done = 0;
  Omittable<std::string> refused;  // why the next was; those after it were not tried
  TRIODE_JSON_FIELDS(done, refused)
};

struct ChangeTables {
  static constexpr const char* command = "change-tables";
  static constexpr bool changes_switch = true;
  using Answer = TableChanges;
  std::vector<TableCommand> commands;
  TRIODE_JSON_FIELDS(commands)
};

// Throws an InputError that suggests another name.
const Store& table_named(const TableRegistry& registry, std::string_view name);
TableChanges change_tables(Switch& core, std::span<const TableCommand> commands);

class CommandFile {
 public:
  static constexpr ByteSize max_size = mebibytes(256);
  static constexpr std::size_t max_line = 4096;

  // Checks the form of every line. Throws an InputError.
  explicit CommandFile(const std::filesystem::path& path);

  // Sends the commands in requests so short that the switch hardly pauses. A refusal is an
  // InputError.
  TableChanges send(const std::function<TableChanges(const ChangeTables&)>& ask) const;

 private:
  std::string name_;
  std::vector<TableCommand> commands_;
  std::vector<std::size_t> lines_;
};

}  // namespace triode
