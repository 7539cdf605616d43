#include "triode/emu_core/files/whole_file.hpp"

#include <fmt/format.h>

#include <array>
#include <cerrno>
#include <fstream>

#include "triode/emu_core/diagnostics.hpp"
#include "triode/emu_core/files/safe_file.hpp"

namespace triode {

std::string read_whole_file(const std::filesystem::path& path, ByteSize most) {
  std::ifstream file{path, std::ios::binary};
  std::string text;
  for (std::array<char, 1U << 14U> piece{}; file && text.size() <= most.bytes;) {
    file.read(piece.data(), piece.size());
    text.append(piece.data(), static_cast<std::size_t>(file.gcount()));
  }
  if (!file.is_open() || file.bad()) {
    throw InputError{fmt::format("cannot read {}: {}", path.string(), error_text(errno))};
  }
  if (text.size() > most.bytes) {
    throw InputError{fmt::format("{}: such a file holds at most {} MiB", path.string(),
                                 most.bytes / mebibytes(1).bytes)};
  }
  return text;
}

void write_whole_file(const std::filesystem::path& path, std::string_view text) {
  SafeFile file{path};
  file.write(text);
  file.commit();
}

}  // namespace triode
