#include "triode/host/app.hpp"

#include <fmt/format.h>

#include <stdexcept>

namespace triode {

Bytes ReceivedDatagram::joined_part(std::size_t offset, std::size_t size) const {
  if (offset > this->size() || size > this->size() - offset) {
    throw std::out_of_range{fmt::format("a datagram of {} bytes has no {} bytes at offset {}",
                                        this->size(), size, offset)};
  }
  if (joined_.empty()) {
    for (const Bytes piece : pieces_) joined_.insert(joined_.end(), piece.begin(), piece.end());
  }
  return Bytes{joined_}.subspan(offset, size);
}

}  // namespace triode
