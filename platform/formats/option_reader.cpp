#include "triode/platform/formats/option_reader.hpp"

#include <map>
#include <set>

#include "triode/emu_core/time/quantities.hpp"

namespace triode {

struct Options::Source {
  void refuse_unread_keys() const {
    table.allow_only(std::vector<std::string_view>{asked.begin(), asked.end()});
    for (const auto& [key, tables] : children) {
      for (const Options& child : tables) child.source_->refuse_unread_keys();
    }
  }

  Settings table;
  std::set<std::string> asked;
  std::map<std::string, std::vector<Options>> children;
};

OptionReader::OptionReader(const Settings& table)
    : options_{std::make_shared<Options::Source>(Options::Source{.table = table})} {}

void OptionReader::refuse_unread_keys() const { options_.source_->refuse_unread_keys(); }

void Options::read(std::string_view key, bool is_list,
                   const std::function<void(std::string_view text)>& take) const {
  source_->asked.emplace(key);
  const Settings& table = source_->table;
  std::vector<std::string> texts;
  if (is_list) {
    texts = table.list(key);
  } else if (auto text = table.parsed(key, [](std::string_view all) { return std::string{all}; })) {
    texts.push_back(std::move(*text));
  }
  try {
    for (const std::string& text : texts) take(text);
  } catch (const std::exception& error) {
    fail(key, error.what());
  }
}

std::vector<Options> Options::tables(std::string_view key) const {
  source_->asked.emplace(key);
  const auto [entry, is_new] = source_->children.try_emplace(std::string{key});
  if (is_new) {
    for (const Settings& table : source_->table.tables(key)) {
      entry->second.push_back(OptionReader{table}.options());
    }
  }
  return entry->second;
}

void Options::fail(std::string_view key, std::string_view problem) const {
  source_->table.fail(key, problem);
}

void Options::parse_into(bool& value, std::string_view text) {
  value = choose(text, std::to_array<Keyword<bool>>({{"true", true}, {"false", false}}));
}

void Options::parse_into(std::string& value, std::string_view text) { value = text; }

void Options::parse_into(Duration& value, std::string_view text) { value = parse_duration(text); }

void Options::parse_into(ByteSize& value, std::string_view text) { value = parse_size(text); }

void Options::parse_into(Port& value, std::string_view text) {
  value = Port{parse_number<std::uint64_t>(text, {1, max_ports})};
}

std::uint64_t Options::parse_unsigned(std::string_view text, std::uint64_t max) {
  return parse_number<std::uint64_t>(text, {0, max});
}

std::int64_t Options::parse_signed(std::string_view text, std::int64_t max) {
  return parse_number<std::int64_t>(text, {-max - 1, max});
}

double Options::parse_real(std::string_view text, double max) {
  return parse_number<double>(text, {-max, max});
}

}  // namespace triode
