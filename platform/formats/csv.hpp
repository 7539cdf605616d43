// Reads CSV as spreadsheets of any locale save it, and writes CSV that they can open safely.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "triode/emu_core/time/units.hpp"

namespace triode {

// Cells may be divided by commas, semicolons or tabs, and lines may end in any way. Titles above
// the header, and empty rows, are passed over. Failures are InputErrors that give the file and
// line.
class CsvReader {
 public:
  static constexpr ByteSize max_file = mebibytes(256);

  // The header is the first row with a cell that is named `known_column`.
  CsvReader(const std::filesystem::path& path, std::string_view known_column);

  // The columns' names in lower case, with each run of anything but letters and digits made one
  // underscore. The micro sign is `u`, and any other unknown sign before a lone `s` is `?`.
  [[nodiscard]] const std::vector<std::string>& columns() const { return columns_; }

  // Returns false at the end of the file, or fails there if a number that was read is ambiguous.
  bool next_row();
  // The cell's text, trimmed.
  [[nodiscard]] std::string_view cell(std::size_t column) const;
  // Its decimal mark may be a comma, and it may have marks for thousands. One such as 1,250 is
  // taken for a decimal, which the rest of the file must bear out.
  [[nodiscard]] double number(std::size_t column);

  [[noreturn]] void fail(std::string_view problem) const;

 private:
  // A number whose one mark could be for decimals or for thousands.
  struct AmbiguousNumber {
    std::string written;
    std::size_t line = 0;
    std::size_t column = 0;
  };

  void check_ambiguous_numbers();
  bool read_row();
  std::string read_cell();

  std::string name_;
  std::string text_;
  char separator_ = ',';
  std::set<char> decimal_marks_;  // those seen in unambiguous numbers
  std::set<std::size_t> columns_with_integers_;
  std::map<char, AmbiguousNumber> ambiguous_;  // by mark
  std::size_t position_ = 0;
  std::size_t line_ = 0;       // where the current row begins
  std::size_t next_line_ = 1;  // where the next row begins
  std::vector<std::string> columns_;
  std::vector<std::string> row_;
};

// One line. A cell that a spreadsheet would run as a formula gets an apostrophe before it.
std::string csv_row(std::span<const std::string> cells);

}  // namespace triode
