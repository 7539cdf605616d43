#include "triode/platform/files/whole_file.hpp"

#include <fmt/format.h>

#include <array>
#include <cerrno>
#include <fstream>

#include "triode/emu_core/diagnostics.hpp"
#include "triode/platform/files/safe_file.hpp"

namespace triode {

std::string read_whole_file(const std::filesystem::path& path, ByteSize max) {
  std::ifstream file{path, std::ios::binary};
  std::string text;
  for (std::array<char, 1U << 14U> piece{}; file && text.size() <= max.bytes;) {
    file.read(piece.data(), piece.size());
    text.append(piece.data(), static_cast<std::size_t>(file.gcount()));
  }
  if (!file.is_open() || file.bad()) {
    throw InputError{fmt::format("cannot read {}: {}", path.string(), error_text(errno))};
  }
  if (text.size() > max.bytes) {
    throw InputError{fmt::format("{}: such a file holds at most {} MiB", path.string(),
                                 max.bytes / mebibytes(1).bytes)};
  }
  return text;
}

std::string read_text_file(const std::filesystem::path& path, ByteSize max) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::string text = read_whole_file(path, max);
  if (text.find('\0') != std::string::npos) {
    throw InputError{path.string() + ": this is UTF-16 or not text; save the file as UTF-8"};
  }
  return text.erase(0, text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
}

void write_whole_file(const std::filesystem::path& path, std::string_view text) {
  SafeFile file{path};
  file.write(text);
  file.commit();
}

}  // namespace triode
