#include "triode/emu_core/net/bytes.hpp"

#include <fmt/format.h>

#include <stdexcept>

namespace triode {

void throw_field_past_the_end(std::size_t offset, std::size_t header_size) {
  throw std::out_of_range{
      fmt::format("a field at offset {} does not fit in {} bytes", offset, header_size)};
}

}  // namespace triode
