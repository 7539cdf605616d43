#include "triode/platform/formats/text_table.hpp"

#include <algorithm>
#include <variant>

namespace triode {

std::string aligned(const std::vector<Row>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string lines;
  for (const Row& row : rows) {
    for (std::size_t i = 0; i + 1 < row.size(); ++i)
      lines += fmt::format("{:<{}}  ", row[i], widths[i]);
    lines += row.back() + '\n';
  }
  return lines;
}

std::string scalar_text(const JsonScalar& value, std::string_view if_null) {
  const auto text_of = [&]<class T>(const T& content) {
    if constexpr (std::same_as<T, std::monostate>) {
      return std::string{if_null};
    } else {
      return cell(content);
    }
  };
  return std::visit(text_of, value);
}

std::string percent(std::optional<double> share) {
  return share ? fmt::format("{:.1f}%", 100 * *share) : "-";
}

}  // namespace triode
