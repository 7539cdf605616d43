#include "triode/node/control/table_commands.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <iomanip>
#include <sstream>

#include "triode/packet_threads/engine/thread_context.hpp"
#include "triode/platform/files/whole_file.hpp"

namespace triode {
namespace {

// JSON can take six bytes for one, and a request has at most 64 KiB.
constexpr std::size_t text_in_a_request = 6000;
constexpr std::size_t commands_in_a_request = 128;

std::vector<std::string> words_in(const std::string& line) {
  std::istringstream stream{line};
  std::vector<std::string> words;
  for (std::string word; !(stream >> std::ws).eof() && stream.peek() != '#';) {
    if (!(stream >> std::quoted(word))) throw InputError{"a quote is not closed"};
    words.push_back(word);
  }
  return words;
}

TableCommand command_in(std::span<const std::string> words) {
  const TableVerb verb = choose(boost::algorithm::to_lower_copy(words[0]), table_verb_words);
  if (verb == TableVerb::clear && words.size() == 2) return {verb, words[1]};
  if (verb == TableVerb::erase && words.size() == 3) return {verb, words[1], words[2]};
  if (verb == TableVerb::write && words.size() > 3)
    return {verb, words[1], words[2], fmt::format("{}", fmt::join(words.subspan(3), " "))};
  throw InputError{
      "give `write TABLE KEY VALUE`, `erase TABLE KEY` or `clear TABLE`, with quotes round a key "
      "that has spaces"};
}

void change_table(Thread& thread, const TableRegistry& registry, const TableCommand& command) {
  const TableWriter* writer = registry.writer_of(table_named(registry, command.table));
  if (writer == nullptr) {
    throw InputError{fmt::format(
        "the program does not let '{}' be written; it can, by chip.allow_writes()", command.table)};
  }
  if (command.verb == TableVerb::write) writer->write(thread, command.key, command.value);
  if (command.verb == TableVerb::erase) writer->erase(thread, command.key);
  if (command.verb == TableVerb::clear) writer->clear(thread);
}

}  // namespace

const Store& table_named(const TableRegistry& registry, std::string_view name) {
  const auto& tables = registry.tables();
  if (const auto found = tables.find(name); found != tables.end()) return *found->second;
  if (tables.empty()) throw InputError{"the program has no tables"};
  std::vector<std::string_view> names;
  names.reserve(tables.size());
  for (const auto& [known, table] : tables) names.emplace_back(known);
  throw InputError{fmt::format("there is no table '{}'; {}", name, suggestion(name, names))};
}

TableChanges change_tables(Switch& core, std::span<const TableCommand> commands) {
  TableChanges changes;
  core.chip().control([&](Thread& thread) {
    try {
      for (; changes.done < commands.size(); ++changes.done)
        change_table(thread, core.registry(), commands[changes.done]);
    } catch (const std::exception& error) {
      changes.refused = error.what();
    } catch (...) {
      changes.refused = ThreadFault::of_current_exception().cause;
    }
  });
  return changes;
}

CommandFile::CommandFile(const std::filesystem::path& path) : name_{path.string()} {
  std::string whole =
      boost::algorithm::replace_all_copy(read_text_file(path, max_size), "\r\n", "\n");
  std::ranges::replace(whole, '\r', '\n');
  std::istringstream text{std::move(whole)};
  std::size_t number = 0;
  for (std::string line; std::getline(text, line);) {
    ++number;
    try {
      if (line.size() > max_line)
        throw InputError{fmt::format("a line has at most {} bytes", max_line)};
      const std::vector<std::string> words = words_in(line);
      if (words.empty()) continue;
      commands_.push_back(command_in(words));
      lines_.push_back(number);
    } catch (const InputError& error) {
      throw InputError{fmt::format("{}:{}: {}", name_, number, error.what())};
    }
  }
}

TableChanges CommandFile::send(const std::function<TableChanges(const ChangeTables&)>& ask) const {
  std::size_t done = 0;
  while (done < commands_.size()) {
    ChangeTables request;
    for (std::size_t size = 0; const TableCommand& each : std::span{commands_}.subspan(done)) {
      size += each.table.size() + each.key.size() + each.value.size();
      if (size > text_in_a_request || request.commands.size() == commands_in_a_request) break;
      request.commands.push_back(each);
    }
    const TableChanges changes = ask(request);
    done += changes.done;
    if (changes.refused) {
      throw InputError{fmt::format("{}:{}: {}; the {} commands before it were carried out", name_,
                                   lines_.at(done), *changes.refused, done)};
    }
  }
  return {.done = done};
}

}  // namespace triode
