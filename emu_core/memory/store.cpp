#include "triode/emu_core/memory/store.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <stdexcept>

namespace triode {

void Store::throw_past_the_end(std::size_t index) const {
  throw std::out_of_range{
      fmt::format("table '{}' has {} slots, so no slot {}", site_.name, capacity_, index)};
}

std::string in_hexadecimal(Bytes bytes) { return fmt::format("{:02x}", fmt::join(bytes, "")); }

}  // namespace triode
