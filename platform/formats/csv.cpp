#include "triode/platform/formats/csv.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <cctype>
#include <cmath>
#include <optional>

#include "triode/emu_core/diagnostics.hpp"
#include "triode/emu_core/time/quantities.hpp"
#include "triode/platform/files/whole_file.hpp"

namespace triode {
namespace {

constexpr std::size_t max_title_rows = 100;
constexpr std::size_t max_columns = 16'384;
constexpr std::string_view no_break_space = "\xC2\xA0";

constexpr std::string_view digits = "0123456789";

// Whether the text begins with the unit `s`, with no letter after it.
bool is_seconds(std::string_view text) {
  return (text.starts_with('s') || text.starts_with('S')) &&
         (text.size() == 1 || std::isalpha(static_cast<unsigned char>(text[1])) == 0);
}

std::string as_column_name(std::string cell) {
  // The micro sign and Greek mu in UTF-8, and the former as Windows saves it.
  for (const char* micro : {"\xC2\xB5", "\xCE\xBC", "\xB5"}) {
    boost::algorithm::replace_all(cell, micro, "u");
  }
  std::string name;
  for (std::size_t at = 0; at < cell.size(); ++at) {
    const auto code = static_cast<unsigned char>(cell[at]);
    if (std::isalnum(code) != 0) {
      name += static_cast<char>(std::tolower(code));
    } else if ((code >= 0x80 || code == '?') && is_seconds(std::string_view{cell}.substr(at + 1))) {
      name += '?';  // perhaps a micro sign that was mangled
    } else if (!name.empty() && !name.ends_with('_')) {
      name += '_';
    }
  }
  if (name.ends_with('_')) name.pop_back();
  return name;
}

std::optional<double> as_number(std::string_view text) {
  const auto number = whole_text_as<double>(text);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

bool is_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of(digits) == std::string_view::npos;
}

// Whether these are digits in groups, as in 1,250,000 or India's 12,50,000.
bool is_grouped(std::string_view text, char mark) {
  std::vector<std::string> groups;
  boost::algorithm::split(groups, text, [&](char letter) { return letter == mark; });
  const auto fits = [](const std::string& group) { return is_digits(group) && group.size() <= 3; };
  const auto is_lone = [](const std::string& group) { return group.size() == 1; };
  return groups.size() > 1 && std::ranges::all_of(groups, fits) && !text.starts_with('0') &&
         groups.back().size() == 3 && std::ranges::none_of(std::span{groups}.subspan(1), is_lone);
}

struct WrittenNumber {
  std::optional<double> value;
  char decimal_mark = 0;  // as written, or as its thousands separators imply
  bool is_ambiguous = false;
};

WrittenNumber read_number(std::string text) {
  // A narrow space, a thin one, and the two apostrophes of Switzerland.
  for (const char* mark : {"\xE2\x80\xAF", "\xE2\x80\x89", "\xE2\x80\x99", "'"}) {
    boost::algorithm::replace_all(text, mark, " ");
  }
  WrittenNumber number;
  std::size_t point = text.find_last_of(".,");
  if (point != std::string::npos) {
    const char mark = text[point];
    const bool repeats = text.find(mark) != point;
    const char other = mark == '.' ? ',' : '.';
    number.decimal_mark = repeats ? other : mark;
    number.is_ambiguous = !repeats && is_grouped(text, mark);
    if (repeats) point = std::string::npos;
  }
  std::string whole = text.substr(0, point);
  if (const std::size_t at = whole.find_first_of(" .,"); at != std::string::npos) {
    const char mark = whole[at];
    if (!is_grouped(whole, mark)) return {};
    std::erase(whole, mark);
  }
  number.value =
      as_number(point == std::string::npos ? whole : whole + '.' + text.substr(point + 1));
  return number;
}

}  // namespace

CsvReader::CsvReader(const std::filesystem::path& path, std::string_view known_column)
    : name_{path.string()}, text_{read_text_file(path, max_file)} {
  boost::algorithm::replace_all(text_, "\r\n", "\n");
  std::ranges::replace(text_, '\r', '\n');

  for (const char separator : {',', ';', '\t'}) {
    separator_ = separator;
    position_ = 0;
    next_line_ = 1;
    while (next_line_ <= max_title_rows && next_row()) {
      columns_.resize(row_.size());
      std::ranges::transform(row_, columns_.begin(), as_column_name);
      if (row_.size() > 1 && std::ranges::count(columns_, known_column) > 0) return;
    }
  }
  throw InputError{fmt::format("{}: found no header with a column `{}`", name_, known_column)};
}

bool CsvReader::next_row() {
  while (read_row()) {
    if (!std::ranges::all_of(row_, &std::string::empty)) return true;
  }
  check_ambiguous_numbers();
  return false;
}

bool CsvReader::read_row() {
  if (position_ >= text_.size()) return false;
  line_ = next_line_++;
  row_.clear();
  for (bool has_more = true; has_more; ++position_) {
    if (row_.size() == max_columns) fail(fmt::format("a row has at most {} cells", max_columns));
    row_.push_back(read_cell());
    has_more = text_[position_] == separator_;
  }
  return true;
}

std::string CsvReader::read_cell() {
  std::string cell;
  bool is_quoted = false;
  for (; position_ < text_.size(); ++position_) {
    const char letter = text_[position_];
    if (!is_quoted && (letter == separator_ || letter == '\n')) break;
    if (letter != '"' || (!is_quoted && cell.find_first_not_of(' ') != std::string::npos)) {
      next_line_ += letter == '\n' ? 1 : 0;
      cell += letter;
    } else if (is_quoted && text_[position_ + 1] == '"') {
      cell += text_[++position_];
    } else {
      is_quoted = !is_quoted;
    }
  }
  if (is_quoted) fail("a quotation mark is never closed");
  boost::algorithm::replace_all(cell, no_break_space, " ");
  return boost::algorithm::trim_copy(cell);
}

std::string_view CsvReader::cell(std::size_t column) const {
  const auto beyond = std::span{row_}.subspan(std::min(columns_.size(), row_.size()));
  if (!std::ranges::all_of(beyond, &std::string::empty)) {
    fail("this row has more cells than the header; is a decimal comma outside quotes?");
  }
  if (column >= row_.size()) fail(fmt::format("this row has no cell for `{}`", columns_[column]));
  return row_[column];
}

// "1.250" and "1,250" are decimals only if other numbers use that decimal mark, and none uses the
// other. In a comma-separated file the point needs no such evidence, unless one column has both
// "980" and "1.250": no single decimal format would write both.
void CsvReader::check_ambiguous_numbers() {
  for (const auto& [mark, ambiguous] : ambiguous_) {
    const bool is_usual =
        mark == '.' && separator_ == ',' &&
        !(ambiguous.written.ends_with('0') && columns_with_integers_.contains(ambiguous.column));
    const bool is_contradicted = decimal_marks_.contains(mark == '.' ? ',' : '.');
    if (!is_contradicted && (is_usual || decimal_marks_.contains(mark))) continue;
    line_ = ambiguous.line;
    fail(fmt::format(
        "'{}' could have thousands or a decimal {}; leave out marks for thousands, and give such a "
        "decimal a fourth place",
        ambiguous.written, mark == ',' ? "comma" : "point"));
  }
}

double CsvReader::number(std::size_t column) {
  const std::string written{cell(column)};
  const auto [value, mark, is_ambiguous] = read_number(written);
  if (!value) fail(fmt::format("{}: give a number, not '{}'", columns_[column], written));
  if (is_ambiguous) {
    // Keep one example for each mark. One that ends in 0 is the best evidence of thousands.
    AmbiguousNumber& ambiguous = ambiguous_[mark];
    if (ambiguous.written.empty() ||
        (written.ends_with('0') && !ambiguous.written.ends_with('0'))) {
      ambiguous = {.written = written, .line = line_, .column = column};
    }
  } else if (mark != 0) {
    decimal_marks_.insert(mark);
  } else if (*value != 0) {
    columns_with_integers_.insert(column);
  }
  return *value;
}

void CsvReader::fail(std::string_view problem) const {
  throw InputError{fmt::format("{}:{}: {}", name_, line_, problem)};
}

std::string csv_row(std::span<const std::string> cells) {
  std::string line;
  for (std::string cell : cells) {
    if (cell.find_first_of("=+-@\t\r") == 0 && !as_number(cell)) cell.insert(0, 1, '\'');
    if (cell.find_first_of(",;\"\t\r\n") != std::string::npos) {
      cell = '"' + boost::algorithm::replace_all_copy(cell, "\"", "\"\"") + '"';
    }
    line += cell + ',';
  }
  if (!line.empty()) line.pop_back();
  return line + '\n';
}

}  // namespace triode
