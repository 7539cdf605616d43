#include "triode/emu_core/files/csv.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <cctype>
#include <charconv>
#include <cmath>
#include <optional>

#include "triode/emu_core/diagnostics.hpp"
#include "triode/emu_core/files/whole_file.hpp"

namespace triode {
namespace {

constexpr std::size_t most_title_rows = 100;
constexpr std::size_t most_columns = 16'384;
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
constexpr std::string_view no_break_space = "\xC2\xA0";

std::string as_column_name(std::string_view cell) {
  std::string name;
  for (const char letter : cell) {
    const auto code = static_cast<unsigned char>(letter);
    if (std::isalnum(code) != 0) {
      name += static_cast<char>(std::tolower(code));
    } else if (!name.empty() && !name.ends_with('_')) {
      name += '_';
    }
  }
  if (name.ends_with('_')) name.pop_back();
  return name;
}

std::optional<double> as_number(std::string_view text) {
  double number = 0;
  const char* end = std::to_address(text.end());
  const auto [rest, error] = std::from_chars(std::to_address(text.begin()), end, number);
  const bool is_whole = error == std::errc{} && rest == end && std::isfinite(number);
  return is_whole ? std::optional{number} : std::nullopt;
}

}  // namespace

CsvReader::CsvReader(const std::filesystem::path& path, std::string_view known_column)
    : name_{path.string()}, text_{read_whole_file(path, largest_file)} {
  if (text_.find('\0') != std::string::npos) {
    throw InputError{fmt::format("{}: this is UTF-16 or not text; save it as CSV in UTF-8", name_)};
  }
  if (text_.starts_with(byte_order_mark)) text_.erase(0, byte_order_mark.size());
  boost::algorithm::replace_all(text_, "\r\n", "\n");
  std::ranges::replace(text_, '\r', '\n');

  for (const char separator : {',', ';', '\t'}) {
    separator_ = separator;
    position_ = 0;
    next_line_ = 1;
    while (next_line_ <= most_title_rows && next_row()) {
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
  return false;
}

bool CsvReader::read_row() {
  if (position_ >= text_.size()) return false;
  line_ = next_line_++;
  row_.clear();
  for (bool has_more = true; has_more; ++position_) {
    if (row_.size() == most_columns) fail(fmt::format("a row has at most {} cells", most_columns));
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

// "1.250" and "1,250" mean one thing only in a file that has no other decimal mark. A comma needs
// more: that the cells are divided by semicolons, as they are where it is the usual mark.
void CsvReader::note_decimal_mark(char mark, bool could_be_thousands, std::string_view written) {
  if (decimal_marks_.find(mark) == std::string::npos) decimal_marks_ += mark;
  if (could_be_thousands) doubtful_number_ = written;
  const bool is_odd_comma = could_be_thousands && mark == ',' && separator_ != ';';
  if (is_odd_comma || (decimal_marks_.size() > 1 && !doubtful_number_.empty())) {
    fail(fmt::format(
        "'{}' could have thousands or a decimal {}; write all numbers with a point, and no "
        "separator",
        doubtful_number_, doubtful_number_.find(',') != std::string::npos ? "comma" : "point"));
  }
}

double CsvReader::number(std::size_t column) {
  const std::string_view written = cell(column);
  std::string text{written};
  std::erase(text, ' ');
  const std::size_t mark = text.find_last_of(".,");
  if (mark != std::string::npos) {
    const char other = text[mark] == '.' ? ',' : '.';
    const bool could_be_thousands = text.find(other) == std::string::npos && mark <= 3 &&
                                    text.size() - mark == 4 && !text.starts_with('0');
    note_decimal_mark(text[mark], could_be_thousands, written);
    text[mark] = ':';
    std::erase(text, other);
    std::ranges::replace(text, ':', '.');
  }
  const auto number = written.find(':') == std::string_view::npos ? as_number(text) : std::nullopt;
  if (!number) fail(fmt::format("{}: give a number, not '{}'", columns_[column], written));
  return *number;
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
