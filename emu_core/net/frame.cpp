#include "triode/emu_core/net/frame.hpp"

#include <algorithm>
#include <bit>
#include <stdexcept>

#include "triode/emu_core/net/copy_bytes.hpp"

namespace triode {
namespace {

struct SizeClass {
  std::size_t index;
  std::size_t capacity;
};

// Capacities are 64, 80, 96, 112, 128, 160, ...: four to a doubling, so little is wasted.
constexpr SizeClass size_class(std::size_t size) {
  if (size <= 64) return {.index = 0, .capacity = 64};
  const auto step_bits = static_cast<std::size_t>(std::bit_width(size - 1)) - 3;
  const std::size_t steps = ((size - 1) >> step_bits) + 1;
  return {.index = (4 * (step_bits - 4)) + steps - 4, .capacity = steps << step_bits};
}

void require_within(std::size_t offset, std::size_t size, std::size_t limit) {
  if (offset > limit || size > limit - offset) {
    throw std::out_of_range{"access past the end of a frame"};
  }
}

void require_frame_size(std::size_t size) {
  if (size > max_frame_size) throw std::length_error{"a frame holds at most 262,144 bytes"};
}

}  // namespace

Payload Payload::length_only(std::size_t size) {
  require_frame_size(size);
  Payload payload;
  payload.size_ = static_cast<std::uint32_t>(size);
  return payload;
}

Bytes Payload::zeros(std::size_t size) {
  static constexpr std::array<std::uint8_t, max_frame_size> all_zeros{};
  return {all_zeros.data(), size};
}

MutableBytes Payload::bytes_to_fill() {
  if (!can_be_filled()) {
    throw std::logic_error{"only a payload's sole owner may fill it"};
  }
  return MutableBytes{buffer_->bytes}.subspan(offset_, size_);
}

Payload Payload::slice(std::size_t offset, std::size_t size) const {
  require_within(offset, size, size_);
  Payload part = *this;
  part.offset_ += static_cast<std::uint32_t>(offset);
  part.size_ = static_cast<std::uint32_t>(size);
  return part;
}

void Frame::pull_up(std::size_t size) {
  require_within(0, size, max_headers);
  const std::size_t have = parts_->headers_size;
  const std::size_t moved = std::min(size - std::min(size, have), payload().size());
  std::ranges::copy(payload().bytes().first(moved),
                    MutableBytes{parts_->headers}.subspan(have).begin());
  parts_->payload = payload().slice(moved, payload().size() - moved);
  parts_->headers_size += moved;
}

std::array<Bytes, 3> Frame::pieces(std::size_t offset, std::size_t size) const {
  require_within(offset, size, this->size());
  std::array parts{headers(), payload().bytes(), trailer()};
  for (Bytes& part : parts) {
    const std::size_t skipped = std::min(offset, part.size());
    part = part.subspan(skipped, std::min(size, part.size() - skipped));
    offset -= skipped;
    size -= part.size();
  }
  return parts;
}

void Frame::gather(std::size_t offset, MutableBytes into) const {
  require_within(offset, into.size(), size());
  for (const Bytes part : {headers(), payload().bytes(), trailer()}) {
    const std::size_t skipped = std::min(offset, part.size());
    const std::size_t count = std::min(into.size(), part.size() - skipped);
    if (count > 0) std::memmove(into.data(), &part[skipped], count);
    offset -= skipped;
    into = into.subspan(count);
  }
}

Checksum Frame::add_to(Checksum checksum, std::size_t offset, std::size_t size) const {
  for (const Bytes piece : pieces(offset, size)) checksum.add(piece);
  return checksum;
}

Payload Frame::slice(std::size_t offset, std::size_t size) const {
  require_within(offset, size, this->size());
  const std::size_t start = parts_->headers_size;
  if (offset >= start && offset + size <= start + payload().size()) {
    return payload().slice(offset - start, size);
  }
  Payload gathered = parts_->pool->payload(size);
  read(offset, gathered.bytes_to_fill());
  return gathered;
}

Bytes Frame::read_start(MutableBytes into) const {
  into = into.first(std::min(into.size(), size()));
  read(0, into);
  return into;
}

std::vector<std::uint8_t> Frame::to_vector() const {
  std::vector<std::uint8_t> bytes(size());
  read(0, bytes);
  return bytes;
}

Frame Frame::copy() const {
  Frame duplicate = parts_->pool->frame(headers(), payload(), trailer());
  duplicate.marks() = marks();
  return duplicate;
}

void Frame::Recycle::operator()(Parts* parts) const noexcept {
  parts->payload = {};
  parts->next_free = std::exchange(parts->pool->free_parts_, parts);
}

Payload FramePool::payload(std::size_t size) {
  static_assert(size_class(max_frame_size).index + 1 == size_classes);
  require_frame_size(size);
  const auto [index, capacity] = size_class(size);
  Payload::Buffer*& free_list = free_buffers_[index];
  if (free_list == nullptr) {
    buffers_.push_back({.bytes = std::vector<std::uint8_t>(capacity), .free_list = &free_list});
    free_list = &buffers_.back();
  }
  Payload fresh;
  fresh.buffer_ = std::exchange(free_list, free_list->next_free);
  fresh.buffer_->owners = 1;
  fresh.size_ = static_cast<std::uint32_t>(size);
  return fresh;
}

Payload FramePool::payload(Bytes bytes) {
  Payload fresh = payload(bytes.size());
  copy_bytes(fresh.bytes_to_fill(), bytes);
  return fresh;
}

std::size_t FramePool::bytes_allocated() const {
  std::size_t total = pages_.size() * sizeof(decltype(pages_)::value_type);
  for (const Payload::Buffer& buffer : buffers_) total += sizeof buffer + buffer.bytes.size();
  return total;
}

Frame FramePool::frame(Bytes headers, Payload payload, Bytes trailer) {
  Frame frame = blank_frame(headers.size(), std::move(payload), trailer);
  copy_bytes(frame.edit_headers(), headers);
  return frame;
}

Frame FramePool::blank_frame(std::size_t headers_size, Payload payload, Bytes trailer) {
  if (headers_size > Frame::max_headers || trailer.size() > Frame::max_trailer) {
    throw std::length_error{"a frame's headers hold at most 256 bytes, and its trailer 64"};
  }
  require_frame_size(headers_size + payload.size() + trailer.size());
  if (free_parts_ == nullptr) {
    for (Frame::Parts& fresh : pages_.emplace_back()) {
      fresh.next_free = std::exchange(free_parts_, &fresh);
    }
  }

  Frame::Parts& parts = *std::exchange(free_parts_, free_parts_->next_free);
  parts.pool = this;
  parts.payload = std::move(payload);
  parts.marks = {};
  parts.headers_size = headers_size;
  parts.trailer_size = trailer.size();
  copy_bytes(parts.trailer, trailer);
  return Frame{&parts};
}

}  // namespace triode
